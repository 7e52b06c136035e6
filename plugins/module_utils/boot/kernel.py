"""Booting a run's kernel once, and proving that it is the one running."""

from __future__ import annotations

import hashlib
import json
import posixpath
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

from ..errors import FsrigError
from ..linux import system
from ..process import note
from . import baseline, loader, once
from .loader import Entry
from .staging import FOLDER, Staging

# Ends the command line of a trial boot, with a digest of what was asked.
MARK = "fsrig.kernel="
# A kernel or initramfs that fails must reboot, and so reach the host's own kernel.
_RECOVERY = ("rd.shell=0", "rd.emergency=reboot")
_PANIC = "panic=30"


class KernelParams(TypedDict, total=False):
    state: str
    state_dir: str
    package: object
    files: list[str] | None
    release: str | None
    args: object
    args_remove: object
    control_node: bool
    rebooted: bool
    may_fall_back: bool
    keep: int
    fresh: list[str] | None


class KernelResult(TypedDict, total=False):
    changed: bool
    reason: str  # why to reboot
    fresh: list[str]


@dataclass(frozen=True)
class Request:
    packages: list[str]
    files: list[Path]
    release: str
    add: list[str]
    remove: list[str]
    source: str  # a digest of the packages' names and the files' content

    @classmethod
    def of(cls, params: KernelParams) -> Request:
        packages, add, remove = (_words(params, key) for key in ("package", "args", "args_remove"))
        files = [Path(file) for file in params.get("files") or []]
        release = (params.get("release") or "").strip()
        if sum(map(bool, (packages, files, release))) > 1:
            raise FsrigError("Give only one of kernel_package, kernel_file and kernel_release.")
        if any(word.partition("=")[0] == "memmap" for word in remove):
            raise FsrigError(
                "kernel_args_remove names memmap, without which the kernel would overwrite what the range "
                "holds. Take it out of kernel_args_remove."
            )
        # In check mode the files have not been copied.
        sums = [hashlib.sha256(file.read_bytes()).hexdigest() if file.exists() else "" for file in files]
        return cls(packages, files, release, add, remove, _digest(packages, sums))

    @property
    def marks(self) -> list[str]:
        """What the command line must carry: nothing, if the host's own kernel is asked for."""
        if not (self.packages or self.files or self.release or self.add or self.remove):
            return []
        return [MARK + _digest(self.source, self.release, self.add, self.remove)]

    def __str__(self) -> str:
        name = " ".join([*self.packages, *(file.name for file in self.files)]) or self.release
        parts = [f"kernel {name}" if name else "the host's own kernel"]
        parts += [
            f"{how} {shlex.join(words)}"
            for how, words in (("with", self.add), ("without", self.remove))
            if words
        ]
        return " ".join(parts)


def survey(params: KernelParams, check_mode: bool) -> baseline.Baseline:
    """What a build starts from. A host that could not boot it is refused now, and not after the build."""
    _spare_control_node(params, "a kernel from source")
    once.check(_loader())
    staging = Staging(params["state_dir"])
    home = staging.record.get("home", system.release()) if _marks() else system.release()
    return baseline.read(staging, home, check_mode)


def prepare(params: KernelParams, check_mode: bool) -> KernelResult:
    """Unless what is asked is running, make it the next boot."""
    request = Request.of(params)
    if _marks() == request.marks:
        return {"changed": False, "reason": ""}
    _spare_control_node(params, str(request))
    boot, staging = _loader(), Staging(params["state_dir"], params.get("keep", 0))
    if request.marks:
        once.check(boot)
    if request.release:
        _installed(boot.entries(), request.release)
    result: KernelResult = {"changed": True, "reason": f"The next boot is of {request}.", "fresh": []}
    if check_mode:
        if request.marks:
            note(once.reboot_command(boot))
        return result
    if request.marks:
        if not _marks():
            staging.record["home"] = system.release()
        staging.save()
        staging.record["expected"], entry = _entry(request, boot.entries(), staging)
        staging.save()
        once.arm(boot, entry)
    else:
        once.disarm(boot)
    return result


def verify(params: KernelParams) -> KernelResult:
    """After the reboot. A host that has fallen back to its own kernel is not tried again."""
    request = Request.of(params)
    expected = Staging(params["state_dir"]).record.get("expected") if request.marks else system.release()
    is_excused = params.get("may_fall_back") and not _marks()
    if not is_excused and (_marks() != request.marks or system.release() != expected):
        raise FsrigError(
            f"The host did not come up on {request}: it runs {system.release()} with "
            f'"{" ".join(system.command_line())}". A kernel that cannot be loaded, or that panics, falls '
            "back to the host's own. See its console for the cause; Secure Boot refuses unsigned kernels."
        )
    return {"changed": False, "reason": ""}


def remove(params: KernelParams, check_mode: bool) -> KernelResult:
    """Remove the entry and, once the host is back on its own kernel, the staged ones."""
    staging = Staging(params["state_dir"])
    if not staging.path.exists() and not _marks():
        return {"changed": False, "reason": ""}
    if _marks() and params.get("rebooted"):
        raise FsrigError(
            f"The host came back with {_marks()[0]} still on its command line. "
            "Remove that from wherever it has been copied to in the boot loader."
        )
    if not check_mode:
        once.disarm(_loader())
        if not _marks():
            staging.clear()
    return {"changed": True, "reason": "The next boot is of the host's own kernel." if _marks() else ""}


def arguments(base: list[str], request: Request) -> list[str]:
    """The trial's command line, in GRUB's spelling, whose quotes work like a shell's."""
    kept = [word for word in base if not {word, word.partition("=")[0]} & set(request.remove)]
    words = kept + [shlex.quote(word) for word in request.add]
    panics = [word for word in words if word.startswith("panic=")]
    recovery = [] if panics and panics[-1] != "panic=0" else [_PANIC]
    if system.installed("dracut"):
        recovery += _RECOVERY
    return words + recovery + request.marks


def _spare_control_node(params: KernelParams, wanted: str) -> None:
    if params.get("control_node"):
        raise FsrigError(
            f"To boot {wanted} fsrig would have to reboot the control node, which it never does. "
            "Nothing was changed. Run the playbook from another machine."
        )


def _entry(request: Request, entries: list[Entry], staging: Staging) -> tuple[str, Entry]:
    """The release that will run, and the entry that boots it."""
    home = staging.record.get("home", system.release())
    release = request.release or home
    if request.packages or request.files:
        release = staging.stage(request.source, request.packages, request.files)
    staged = staging.folder(release)
    if request.release or not (request.packages or request.files) or not staged.exists():
        entry = _installed(entries, release)
    else:
        entry = next((one for one in entries if _release(one) == home), entries[0])
        folder = posixpath.join(posixpath.dirname(entry.kernel), FOLDER, release)
        initrds = entry.initrds
        # A kernel with no modules can use the host's initramfs. Microcode and tuning images stay either way.
        if (staged / "initrd").exists():
            initrd = f"{folder}/initrd"
            initrds = [initrd if _release(entry) in one else one for one in initrds] or [initrd]
        entry = replace(entry, kernel=f"{folder}/vmlinuz", initrds=initrds)
    return release, replace(entry, arguments=arguments(entry.arguments, request))


def _release(entry: Entry) -> str:
    return posixpath.basename(entry.kernel).partition("-")[2]


def _installed(entries: list[Entry], release: str) -> Entry:
    for entry in entries:
        if _release(entry) == release:
            return entry
    known = ", ".join(dict.fromkeys(map(_release, entries)))
    raise FsrigError(f"The boot loader has no kernel {release}. It has {known}; name one in kernel_release.")


def _loader() -> loader.Loader:
    try:
        return loader.find()
    except FsrigError as error:
        raise FsrigError(f"No other kernel can be booted: {error}. Boot the kernel yourself.") from None


def _marks() -> list[str]:
    return [word for word in system.command_line() if word.startswith(MARK)]


def _words(params: KernelParams, key: str) -> list[str]:
    """The words of a string, or of each string in a list."""
    value = params.get(key) or []
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    try:
        words = shlex.split(text)
    except ValueError:
        raise FsrigError(f"kernel_{key} has a quote that is not closed: {text}") from None
    for word in words:
        if not word.isprintable() or re.search(rf"""["'\\]|^--$|^$|^{MARK}""", word):
            raise FsrigError(f"kernel_{key} has {word!r}, which cannot be passed through GRUB. Take it out.")
    return words


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]
