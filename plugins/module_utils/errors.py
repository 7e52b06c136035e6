"""The error that reaches the user as a message, never as a traceback."""

from __future__ import annotations


class FsrigError(Exception):
    """Names the thing, the cause and the next step. Ansible adds the host."""
