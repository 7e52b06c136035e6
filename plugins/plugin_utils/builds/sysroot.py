"""Building in an unpacked root of the VM's release, which is far faster than in the emulated guest."""

import os
import re
import tempfile
import threading
from collections.abc import Collection
from pathlib import Path

from ...module_utils import toolstore
from ...module_utils.errors import FsrigError
from ...module_utils.files import locked, read_text
from ...module_utils.process import run
from .cache import key_of

_ONE_PROMPT = threading.Lock()
# Given the root, the folder with the sources, a folder to install into, and where in the root that belongs.
_ENTER = """\
mount --bind "$2" "$1/mnt" && mount --bind "$3" "$1$4" && mount --rbind /proc "$1/proc" || exit
root=$1; shift 4; exec chroot "$root" /usr/bin/env -i -C /mnt PATH=/usr/bin:/usr/sbin LC_ALL=C "$@"
"""


def as_root(*argv: object) -> None:
    if os.geteuid() != 0:
        with _ONE_PROMPT:
            if run(["sudo", "true"], ok=None).returncode:
                raise FsrigError(
                    "Installing packages for the VM takes root, and sudo refused or could not ask for a "
                    "password. Run `sudo true` in this terminal, and try again."
                )
        argv = ("sudo", "--preserve-env=http_proxy,https_proxy,no_proxy", *argv)
    run(argv)


def remove(folder: Path) -> None:
    if folder.exists():
        as_root("rm", "-rf", "--one-file-system", folder)


def having(root: Path, packages: Collection[str]) -> Path:
    """The root itself, or a copy of it that also has these packages. Other builds share the root."""
    if not (root / "mnt").is_dir():
        raise FsrigError(f"vm_sysroot names {root}, which is not an unpacked root. Start the VM first.")
    installed = re.findall(r"(?m)^Package: (\S+)", read_text(root / "var/lib/dpkg/status"))
    if not (missing := sorted({*packages} - {*installed})):
        return root
    copy = root.with_name(f"{root.name}-{key_of(missing)}")
    with locked(copy):
        if not copy.exists():
            remove(partial := copy.with_name(f".{copy.name}.partial"))
            # Hard links will do below /usr, where dpkg replaces a file and never writes into it.
            as_root("cp", "-a", *(it for it in root.iterdir() if it.name != "usr"), _made(partial))
            as_root("cp", "-al", root / "usr", partial)
            as_root("cp", "--remove-destination", "/etc/resolv.conf", partial / "etc")
            policy = "printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d"
            install = f'{policy}; apt-get -q update; apt-get -qy --no-install-recommends install "$@"'
            apt = ["env", "DEBIAN_FRONTEND=noninteractive", "sh", "-ec", install, "sh", *missing]
            as_root("chroot", partial, *apt)
            partial.rename(copy)
    return copy


def _made(folder: Path) -> Path:
    folder.mkdir()
    return folder


def build(root: Path, sources: Path, command: str, output: str, prefix: Path, built: Path) -> None:
    """As toolstore.build. The command sees `prefix` at the path that it will have on the host."""
    inside = next(it for it in prefix.parents if (root / it.relative_to("/")).is_dir())
    if inside in (Path("/"), Path("/usr"), Path("/mnt")):
        raise FsrigError(f"The VM's programs cannot be built for {prefix}. Set fsrig_prefix to /opt/fsrig.")
    with tempfile.TemporaryDirectory(prefix=".build-", dir=built.parent) as temporary:
        work, top = _made(Path(temporary, "work")), _made(Path(temporary, "top"))
        unshare = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid())]
        enter = [*unshare, "sh", "-c", _ENTER, "sh", root, work, top, inside, f"FSRIG_PREFIX={prefix}"]
        toolstore.build(sources, command, output, work, top / prefix.relative_to(inside), built, enter)
