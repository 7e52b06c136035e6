"""Why one side is slower."""
