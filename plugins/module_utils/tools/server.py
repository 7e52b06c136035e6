"""The adapters that the raid-server study uses."""

from __future__ import annotations

from .barriers import Barriers
from .base import Tool
from .bonnie import Bonnie
from .fileio import FileIo
from .fsck import Fsck
from .mkfs import Mkfs
from .oltp import Oltp
from .pgbench import Pgbench
from .sql_bench import SqlBench
from .untar import Untar

TOOLS: tuple[type[Tool], ...] = (Mkfs, Fsck, Bonnie, FileIo, Barriers, Untar, Oltp, SqlBench, Pgbench)
