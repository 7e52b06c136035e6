"""NFS 4 from the kernel's server on the same host.

The server runs in a network namespace that has only a loopback interface, with its own exports and state.
So nothing else can reach it, and it shares nothing with an NFS server of the user's.
"""

from __future__ import annotations

import re
from typing import Any, ClassVar

from ..errors import FsrigError
from ..files import read_text
from ..filesystems.options import mount_options
from ..linux import support, usage
from ..process import run
from ..records import LayerRecord, Target
from . import served
from .base import Unsupported

# Takes the number of threads, the mount options and the two folders. An empty /run hides the host's rpcbind,
# from which nfsd would remove the registrations of the user's server. nfsdcld tells nfsd that no client has
# state to reclaim, which skips the grace period. Making a file waits out any that is left.
_START = """ip link set lo up
for folder in /run /var/lib/nfs /etc/nfs.conf.d; do [ ! -d $folder ] || mount -t tmpfs fsrig $folder; done
[ ! -f /etc/nfs.conf ] || mount --bind /dev/null /etc/nfs.conf
mkdir /run/pipes && touch /var/lib/nfs/etab /var/lib/nfs/rmtab
mount -t rpc_pipefs sunrpc /run/pipes
mount -t nfsd nfsd /proc/fs/nfsd
exportfs -i -o rw,sync,no_root_squash,no_subtree_check,fsid=0 "127.0.0.1:$2"
nfsdcld --foreground --pipefsdir /run/pipes --storagedir /run/clients &
echo $! > "$3.pids"
rpc.mountd --foreground --no-nfs-version 2 --no-nfs-version 3 &
echo $! >> "$3.pids"
until [ -s /run/clients/main.sqlite ]; do sleep 0.05; done
rpc.nfsd --host 127.0.0.1 --no-nfs-version 3 --grace-time 10 "$0"
nsenter --mount=/proc/$PPID/ns/mnt mount -t nfs4 -o "$1" 127.0.0.1:/ "$3"
rm "$(mktemp -p "/proc/$PPID/root$3")\""""
_LOCALIO = "/sys/module/nfs/parameters/localio_enabled"
_STOP = 'nsenter --target $(head -n1 "$0.pids") --net --mount rpc.nfsd 0; kill $(cat "$0.pids")'
# These would choose another server or transport, or a version that needs rpcbind and lockd.
_REFUSED = re.compile(r"(\w*addr|port|mount\w+|bg|udp|rdma|v[23])(=.*)?|proto=(?!tcp$).*|\w*vers=[^4].*")


def _options(value: object) -> str:
    found = mount_options(",".join(map(str, value)) if isinstance(value, list) else str(value or ""))
    for option in filter(_REFUSED.fullmatch, found):
        raise FsrigError(
            f'the layer nfs cannot take the mount option "{option}": it serves NFS 4 over TCP, on loopback '
            "alone. Remove it."
        )
    return ",".join(found)


def _threads(value: object) -> int:
    if not re.fullmatch(r"[1-9]\d{0,3}", str(value)):
        raise FsrigError(f"the layer nfs cannot have {value} threads. Give a number from 1 to 9999.")
    return int(str(value))


class Nfs(served.Served):
    name, server = "nfs", "NFS server"
    keys: ClassVar = {"mount": _options, "threads": _threads}
    drivers = ("nfsd", "nfsv4")
    no_memory_limit = "NFS on loopback can deadlock when memory is short"

    @classmethod
    def obstacle(cls, settings: Any, target: Target) -> str | None:
        lacking = "this kernel has no NFS 4 server or client. Boot one that has both, or leave it out."
        return None if support.has_filesystem("nfsd") and support.has_filesystem("nfs4") else lacking

    @classmethod
    def plan(cls, settings: Any, below: LayerRecord, target: Target) -> LayerRecord:
        lower, upper = f"{below['folder']}/export", f"{below['folder']}/nfs"
        # A hard mount whose server has died would block every sync on the host. The last option wins.
        options = ",".join(filter(None, ["soft", settings.get("mount")]))
        start = ["unshare", "--net", "--mount", "--propagation=slave", "sh", "-ec", _START]
        start += [str(settings.get("threads", 8)), options, lower, upper]
        return {
            "commands": [["install", "-d", lower, upper], start],
            "mount_command": start,
            "down_commands": [["umount", upper], ["sh", "-c", _STOP, upper]],
            "path": upper,
            "folder": upper,
        }

    def up(self, is_new: bool) -> None:
        """The client's module is loaded by the first mount."""
        super().up(is_new)
        if read_text(_LOCALIO) == "Y":
            cause = f"LOCALIO would let reads and writes bypass NFS. To turn it off, run: echo N > {_LOCALIO}"
            raise Unsupported(f"{self.subject}: {cause}", cause)

    def abort(self) -> None:
        """This also unmounts it, unless it is busy. Killing umount ends its wait for the server."""
        forced = ["umount", "--force", "--internal-only", "--no-canonicalize", self.record["path"]]
        run(["timeout", "--signal=KILL", "5", *forced], ok=None)

    def down_cleanly(self) -> None:
        usage.unmount(self.subject, self.record["path"])
        # The threads would stop with the namespace too, but keep the filesystem below busy a little longer.
        for pid in self.processes()[:1]:
            run(["nsenter", "--target", pid, "--net", "--mount", "rpc.nfsd", "0"], ok=None)

    def down_by_force(self) -> None:
        if self.mount():
            self.abort()
        if self.mount():
            users = ", ".join(usage.processes_in(self.record["path"])) or "a process"
            raise FsrigError(
                f"{self.subject} cannot be unmounted from {self.record['path']}: it is in use by {users}. "
                "Nothing was erased. Release it, and run again."
            )
