"""What the actions that build kernels share."""

from collections.abc import Iterable
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..builds.cache import Cache
from ..builds.kernel.build import Builder
from .base import Action, Arguments


class Building(Action):
    _requires_connection = True

    def builder(self, arguments: Arguments, modules: Iterable[str]) -> Builder:
        facts = self._variables["fsrig_host"]
        found = self.on_host(
            "kernel", state="surveyed", state_dir=arguments["state_dir"], control_node=facts["control_node"]
        )
        if found.get("failed"):
            raise FsrigError(found["msg"])
        return Builder(
            Cache(Path(arguments["cache_dir"])),
            arguments["mirror"],
            {"config": str(found["config"]), "modules": list(map(str, found["modules"]))},
            modules,
            facts["arch"],
            lambda news: self.say(f"{self.host_name}: {news}"),
        )
