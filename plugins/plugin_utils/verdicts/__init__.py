"""The verdict on one claim."""
