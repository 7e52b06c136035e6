"""Kernels from source, built on the control node. See docs/how-to/kernels.md."""
