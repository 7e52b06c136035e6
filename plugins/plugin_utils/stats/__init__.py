"""Intervals, regions and confidence levels. Nothing here knows a study or a run."""
