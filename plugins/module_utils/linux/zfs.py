"""fsrig's ZFS pools, and the cache (ARC) that all pools of a host share.

A pool that is not in use is marked as destroyed. It keeps its data and `zpool import -D` brings it back, but
`zpool import -a` passes over it, while it would take an exported pool.
"""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Sequence

from ..errors import FsrigError
from ..files import read_text
from ..process import run
from ..units import MIB, format_size

KSTAT = Path("/proc/spl/kstat/zfs")
MODULE = Path("/sys/module/zfs")
# A pool's GUID cannot be chosen, so its name has the stack's UUID.
PREFIX = "fsrig-"
_LEAST_ARC_MIN, _LEAST_ARC_MAX = 32 * MIB, 64 * MIB
# A crash leaves a pool active, and then -D does not find it.
_IMPORT = 'zpool import -D "$@" 2>/dev/null || zpool import "$@"'
_EXPORTFS = Path("/usr/sbin/exportfs")


def keeping_exports(command: list[str]) -> list[str]:
    """The command, unable to run exportfs.

    zpool runs `exportfs -ra` whenever it creates, exports or destroys a pool. That would drop each NFS export
    of the user's that is not in /etc/exports.
    """
    masked = f'mount --bind /bin/true {_EXPORTFS} && exec "$@"'
    hiding = ["unshare", "--mount", "--propagation=slave", "sh", "-c", masked, "without-exportfs"]
    return hiding + command if _EXPORTFS.exists() else command


def is_imported(pool: str) -> bool:
    return (KSTAT / pool).is_dir()


def nodes_folder(pool: str) -> Path:
    return Path("/dev", pool)


def nodes(pool: str, devices: Sequence[str]) -> tuple[list[list[str]], list[str]]:
    """The commands that copy the devices' nodes to a folder of the pool's, and the copies.

    ZFS partitions a disk that it knows by its name, such as sda. An import also looks in this folder alone.
    """
    copies = [f"{nodes_folder(pool)}/{number}" for number in range(len(devices))]
    commands = [["cp", "-RL", "--remove-destination", *pair] for pair in zip(devices, copies)]
    return [["install", "-d", "-m", "700", str(nodes_folder(pool))], *commands], copies


def import_command(pool: str, *options: str, temporary: str = "") -> list[str]:
    """It mounts nothing, and leaves the host's list of pools alone."""
    names = ["-t", pool, temporary] if temporary else [pool]
    folder = str(nodes_folder(temporary or pool))
    return ["sh", "-c", _IMPORT, "sh", "-fN", "-d", folder, "-o", "cachefile=none", *options, *names]


def close(pool: str) -> None:
    """Release the devices of a pool that has no mounts."""
    if is_imported(pool):
        is_read_only = run(["zpool", "get", "-Ho", "value", "readonly", pool]).stdout.strip() == "on"
        run(keeping_exports(["zpool", "export" if is_read_only else "destroy", pool]))
    shutil.rmtree(nodes_folder(pool), ignore_errors=True)


def datasets(pool: str) -> list[str]:
    """The filesystems, volumes and snapshots beside its root, such as /home and @monday."""
    names = run(["zfs", "list", "-Hro", "name", "-t", "all", pool]).stdout.splitlines()
    return [name[len(pool) :] for name in names if name != pool]


def version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", read_text(MODULE / "version"))[:2]))


def arc() -> dict[str, int]:
    rows = (line.split() for line in read_text(KSTAT / "arcstats").splitlines()[2:])
    return {name: int(value) for name, _, value in rows}


def arc_limits(limit: int) -> list[tuple[Path, int, int]]:
    """The parameters to set in turn for an ARC of `limit`, each with the value in effect and the new one."""
    if limit < _LEAST_ARC_MAX:
        raise FsrigError(f"ZFS's cache needs at least {format_size(_LEAST_ARC_MAX)}.")
    now, folder = arc(), MODULE / "parameters"
    wanted = [(folder / "zfs_arc_min", now["c_min"], _LEAST_ARC_MIN)] * (limit <= now["c_min"])
    return wanted + [(folder / "zfs_arc_max", now["c_max"], limit)] * (limit < now["c_max"])
