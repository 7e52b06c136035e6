"""Stamps the wheel and the source package with the commit that they are built from."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Stamp(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        commit = runpy.run_path(f"{self.root}/plugins/plugin_utils/runs/commit.py")
        self._folder = tempfile.TemporaryDirectory()
        stamp = Path(self._folder.name, commit["STAMP"])
        stamp.write_text(commit["commit"]() + "\n")
        build_data["force_include"][str(stamp)] = stamp.name
