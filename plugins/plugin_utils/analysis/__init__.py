"""What a whole run shows: its verdicts, rankings and noise, and its changes from another run."""
