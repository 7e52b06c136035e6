"""Building a kernel, unless the cache has one from the same inputs.

All builds share one source folder and one output folder, so each compiles only what differs from the last.
"""

import fcntl
import os
import platform
import re
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import cast

from ....module_utils.boot.baseline import Baseline
from ....module_utils.errors import FsrigError
from ....module_utils.files import opened, read_text
from ....module_utils.process import run
from ....module_utils.records import BuiltKernel
from ...study.model import Kernel
from .. import download
from ..cache import Cache, Entry, key_of
from ..sources import DoesNotBuild as DoesNotBuild
from ..sources import apply, as_patches, patch_records, public
from . import config
from .sources import RSYNC, Sources

_TOOLS = ("gcc", "make", "flex", "bison", "bc", "perl", "patch", "rsync")
_HEADERS = "#include <libelf.h>\n#include <openssl/evp.h>\n"
# The same inputs give the same `uname -v`, which names neither the user nor the control node.
_STAMP = {"VERSION": "1", "USER": "fsrig", "HOST": "fsrig", "TIMESTAMP": "1970-01-01"}
_COMPLAINT = re.compile(r"\berror\b|undefined reference|\*\*\*|FAILED|not found", re.IGNORECASE)
_SHOWN = 6


def record_of(entry: Entry) -> BuiltKernel:
    return cast(BuiltKernel, entry.record)


def config_of(package: Path) -> bytes:
    with tarfile.open(package) as members:
        stream = members.extractfile(next(it for it in members if it.name.startswith("boot/config-")))
        assert stream
        return stream.read()


class Builder:
    """Builds for one host. The config keeps `modules` as well as the host's loaded modules."""

    def __init__(
        self,
        cache: Cache,
        mirror: str,
        baseline: Baseline,
        modules: Iterable[str],
        arch: str,
        say: Callable[[str], None],
    ) -> None:
        self._cache, self._sources, self._say = cache, Sources(cache, mirror), say
        self._config, self._modules = baseline["config"], sorted({*baseline["modules"], *modules})
        self._compiler = _require_tools(arch)
        self._tree, self._out = self._sources.folder / "tree", self._sources.folder / "out"
        self._lock = -1

    def key(self, kernel: Kernel) -> str:
        host = self._config, self._modules
        return key_of(kernel.identity, kernel.patches, kernel.config, host, config.USUAL, self._compiler)

    def cached(self, key: str) -> Entry | None:
        entry = self._cache.peek(f"kernel-{key}")
        return entry if entry and entry.path.is_file() else None

    def build(self, kernel: Kernel, name: str) -> Entry:
        """A tar file with the image, its config and its modules."""
        key = self.key(kernel)

        def make(work: Path) -> tuple[Path, BuiltKernel]:
            self._say(f"Building {name}. A first build takes minutes, and later builds are incremental.")
            self._out.mkdir(parents=True, exist_ok=True)
            with opened(self._out, lock=fcntl.LOCK_EX) as self._lock:
                self._lay_out(kernel)
                self._configure(kernel, work)
                release = self._compile(f"-fsrig-{key[:8]}", work / "root")
            download.pack(work / "root", package := work / f"linux-{release}.tar.gz")
            return package, BuiltKernel(
                version=release,
                source=public(kernel.source),
                source_id=kernel.identity,
                patches=patch_records(as_patches(kernel.patches)),
                config=kernel.config,
                compiler=self._compiler,
                key=key,
            )

        try:
            return self._cache.get(f"kernel-{key}", make)
        except DoesNotBuild as error:
            raise DoesNotBuild(f"{name[0].upper()}{name[1:]} does not build: {error}") from None

    def _lay_out(self, kernel: Kernel) -> None:
        with self._sources.tree(kernel) as source:
            run([*RSYNC, "--exclude=/.git", f"{source}/", self._tree])
        apply(as_patches(kernel.patches), self._tree)

    def _configure(self, kernel: Kernel, work: Path) -> None:
        file, loaded = self._out / ".config", work / "lsmod"
        file.write_text(config.starting_point(self._config, self._tree))
        loaded.write_text("".join(f"{name}\n" for name in self._modules))
        self._make("olddefconfig")
        self._make(f"LSMOD={loaded}", "localmodconfig")
        file.write_text(config.changed(file.read_text(), kernel.config))
        self._make("olddefconfig")
        if faults := config.faults(file.read_text(), kernel.config, self._tree):
            raise DoesNotBuild(f"its config changes did not apply: {' '.join(faults)}")

    def _compile(self, suffix: str, root: Path) -> str:
        """The suffix gives each build its own release name, and so its own folder of modules."""
        is_modular = "\nCONFIG_MODULES=y\n" in (self._out / ".config").read_text()
        self._make(f"LOCALVERSION={suffix}", "bzImage", *["modules"] * is_modular)
        release = read_text(self._out / "include/config/kernel.release")
        (root / "boot").mkdir(parents=True)
        shutil.copyfile(self._out / "arch/x86/boot/bzImage", root / f"boot/vmlinuz-{release}")
        shutil.copyfile(self._out / ".config", root / f"boot/config-{release}")
        if is_modular:
            # The host runs depmod.
            install = (f"INSTALL_MOD_PATH={root}", "INSTALL_MOD_STRIP=1", "DEPMOD=true", "modules_install")
            self._make(f"LOCALVERSION={suffix}", *install)
            for link in ("build", "source"):
                (root / "lib/modules" / release / link).unlink(missing_ok=True)
        return release

    def _make(self, *words: str) -> None:
        log = self._sources.folder / "build.log"
        # Use a clean environment: the caller's variables are not part of the cache key.
        env = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
        env |= {f"KBUILD_BUILD_{name}": value for name, value in _STAMP.items()}
        argv = ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "-C", str(self._tree), f"O={self._out}"]
        with log.open("wb") as stream:
            # Kconfig prompts get their defaults. If the playbook is killed, make keeps the lock.
            done = subprocess.run(
                [*argv, *words],
                input=b"\n" * 9999,
                stdout=stream,
                stderr=stream,
                env=env,
                pass_fds=[self._lock],
            )
        if done.returncode:
            lines = log.read_text(errors="replace").replace(f"{self._tree}/", "").splitlines()
            said = "\n".join([*filter(_COMPLAINT.search, lines)][:_SHOWN] or lines[-_SHOWN:])
            is_ours = done.returncode < 0 or re.search("No space left|Killed|quota exceeded", "".join(lines))
            raise (FsrigError if is_ours else DoesNotBuild)(f"{said}\nAll that make printed is in {log}.")


def _require_tools(arch: str) -> str:
    """Returns the compiler's version."""
    if {arch, platform.machine()} != {"x86_64"}:
        raise FsrigError("fsrig builds kernels only on and for x86-64. Build yours, and give it as a file.")
    missing = [tool for tool in _TOOLS if not shutil.which(tool)]
    if not missing and run(["gcc", "-E", "-xc", "-"], ok=None, stdin=_HEADERS).returncode:
        missing = ["the headers of libelf or OpenSSL"]
    if missing:
        raise FsrigError(
            f"To build a kernel, the control node lacks {', '.join(missing)}. On Debian, install: "
            "build-essential flex bison bc rsync libelf-dev libssl-dev"
        )
    return run(["gcc", "--version"]).stdout.partition("\n")[0]
