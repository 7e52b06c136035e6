"""What the action plugins share."""
