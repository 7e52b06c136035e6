"""What an adapter takes one sample with: the context, its commands and the block's volume."""
