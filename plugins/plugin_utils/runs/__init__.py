"""Opening a run, and adding hosts, plans and blocks to it."""
