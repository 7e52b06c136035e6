"""What an adapter uses to take one sample: the context, its commands and the block's workspace."""
