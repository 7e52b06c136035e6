"""What the tools that unpack a source tree share."""

from __future__ import annotations

from pathlib import Path

from ...files import sha256_of
from ...linux.trees import regular_files
from ...records import WorkloadRecord
from ...units import GIB, MIB
from ..base import Estimate, Invalid, Needs, SampleError, Setting, Settings, Tool

# The downloads of the tools role, and the room that each takes when unpacked.
_TREES = {"kernel-tree": 2 * GIB, "kernel-tree-part": 32 * MIB}
_DECOMPRESSORS = {b"\xfd7zXZ": "xz", b"\x1f\x8b": "gzip", b"BZh": "bzip2", b"\x28\xb5\x2f\xfd": "zstd"}


class TreeTool(Tool):
    """`archive` is a tar file of the user's on the host, and takes the place of `tree`."""

    settings = {"tree": Setting("word", "kernel-tree", tuple(_TREES)), "archive": Setting("word")}

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        if not str(settings.get("archive", "/")).startswith("/"):
            return ["archive must be the absolute path of a tar file on the host."]
        return []

    @classmethod
    def needs(cls, workload: WorkloadRecord, settings: Settings) -> Needs:
        tools = frozenset() if settings.get("archive") else frozenset({settings["tree"]})
        return Needs(packages=frozenset({"xz"}), tools=tools)

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        return Estimate(space=0 if settings.get("archive") else _TREES[settings["tree"]])

    def prepare(self) -> None:
        """Decompress the archive off the target and into the page cache, so that only extraction is timed."""
        context = self.context
        archive = Path(context.settings.get("archive") or context.tools[context.settings["tree"]]["path"])
        if not archive.is_file():
            raise SampleError(f"The archive {archive} is not on this host.")
        with archive.open("rb") as stream:
            magic = stream.read(8)
        context.proof["archive_sha256"] = sha256_of(archive)
        program = next((name for start, name in _DECOMPRESSORS.items() if magic.startswith(start)), None)
        self.tar = context.temp / "tree.tar"
        read = [program, "-dc"] if program else ["cat"]
        context.run(["sh", "-c", '"$@" > "$0" && sync "$0"', self.tar, *read, archive])

    def unpack(self) -> float:
        return self.context.run(["tar", "--no-same-owner", "-xf", self.tar]).seconds

    def count_files(self) -> None:
        sizes = [size for _, size in regular_files(self.context.folder)]
        if not any(sizes):
            raise Invalid("The archive held no data.")
        self.context.proof.update(files=len(sizes), bytes=sum(sizes))
