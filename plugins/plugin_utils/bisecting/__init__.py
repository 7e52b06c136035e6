"""From two kernels that differ to the commit between them. See docs/how-to/kernels.md."""
