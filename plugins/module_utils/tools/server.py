"""The adapters that the raid-server study uses."""

from __future__ import annotations

from .base import Tool

TOOLS: tuple[type[Tool], ...] = ()
