"""What the actions that put things into a host's tool store share."""

from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.toolstore import Answer, Request
from ..builds.deploy import Connection
from .base import Action, Arguments


class Deploying(Action):
    _requires_connection = True
    writes_run = False
    has_changed_host = False

    def tool_store(self, arguments: Arguments) -> Connection:
        def call(tools: list[Request]) -> list[Answer]:
            folders = {name: arguments[name] for name in ("prefix", "state_dir")}
            result = self.on_host("tool_store", tools=tools, **folders)
            if result.get("failed"):
                raise FsrigError(f"{result.get('msg')} {result.get('module_stderr', '')}".strip())
            self.has_changed_host |= bool(result.get("changed"))
            return list(result["tools"])

        def send(path: Path) -> str:
            folder = self._connection._shell.tmpdir or self._make_tmp_path()
            there = str(self._connection._shell.join_path(folder, "upload"))
            self._transfer_file(str(path), there)
            self._fixup_perms2((folder, there), execute=False)
            return there

        def receive(there: str, path: Path) -> None:
            self.link.call(lambda _: self._connection.fetch_file(there, str(path)))

        sysroot = Path(arguments["sysroot"]) if arguments.get("sysroot") else None
        return Connection(
            call, lambda path: self.link.call(lambda _: send(path)), receive, arguments["prefix"], sysroot
        )
