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
from . import arguments, baseline, kexec, loader, once
from .arguments import MARK
from .loader import Entry
from .staging import FOLDER, Staging


class KernelParams(TypedDict, total=False):
    state: str
    state_dir: str
    package: object
    files: list[str] | None
    release: str | None
    args: object
    args_remove: object
    control_node: bool
    may_reboot: bool
    rebooted: bool
    may_fall_back: bool
    keep: int
    kexec: bool
    takes_turns: bool
    fresh: list[str] | None


class KernelResult(TypedDict, total=False):
    changed: bool
    reason: str  # why to reboot
    kexec: bool  # whether the kernel has been loaded, for `systemctl kexec`
    fresh: list[str]
    changes: list[str]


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
    home = staging.record.get("home", system.release()) if arguments.running_marks() else system.release()
    return baseline.read(staging, home, check_mode)


def prepare(params: KernelParams, check_mode: bool) -> KernelResult:
    """Unless what is asked is running, make it the next boot."""
    request = Request.of(params)
    selects = params.get("may_reboot", True)
    kexecs = bool(params.get("kexec") and selects and not check_mode)
    if is_running := arguments.running_marks() == request.marks:
        _check_removed(request)
        # Kernels that take turns are all booted the same way, as the firmware also sets up the hardware.
        if not (kexecs and params.get("takes_turns")) or system.is_kexec_boot():
            return {"changed": False, "reason": ""}
    _spare_control_node(params, str(request))
    boot, staging = _loader(), Staging(params["state_dir"], params.get("keep", 0))
    result: KernelResult = {"changed": True, "reason": f"The next boot will use {request}.", "fresh": []}
    if not arguments.running_marks():
        staging.record.update({"home": system.release(), "arguments": system.command_line()})
    if request.marks:
        once.check(boot)
        base = _pattern(request, boot, staging, request.release).arguments
        result["changes"] = arguments.check(base, request.add, request.remove)
        # An entry that stayed selected would be booted by whoever next reboots the host, perhaps weeks later.
        if not selects:
            command = " ".join(once.reboot_command(boot))
            result["reason"] = f"To boot {request}, first run on the host: {command}."
    if check_mode:
        if request.marks and selects:
            note(once.reboot_command(boot))
        return result
    once.remove(boot)
    if request.marks:
        staging.save()
        staging.record["expected"], entry = _entry(request, boot, staging)
        staging.save()
    if kexecs:
        if not (obstacle := _load(boot, staging, entry if request.marks else None)):
            return {**result, "kexec": True, "reason": f"The next boot will use {request}, by kexec."}
        said = [*result.get("changes", []), f"kexec cannot boot {request}: {obstacle}."]
        if is_running:
            return {"changed": False, "reason": "", "changes": said}
        result["changes"] = said
    if request.marks:
        once.add(boot, entry)
        if selects:
            once.select(boot)
    return result


def _load(boot: loader.Loader, staging: Staging, entry: Entry | None) -> str:
    """Load an entry for kexec, or else the host's own kernel as it last booted. Returns why that failed."""
    variables = boot.variables()
    try:
        if entry:
            kexec.load(entry, variables, kexec.command_line(entry, variables))
        elif "home" in staging.record:
            staging.save()
            own = _pattern(Request.of({}), boot, staging, staging.record["home"])
            kexec.load(own, variables, staging.record["arguments"])
        else:
            return "fsrig has no record of its command line"
    except (FsrigError, OSError) as error:
        return str(error).rstrip(".")
    return ""


def verify(params: KernelParams) -> KernelResult:
    """After the reboot. A host that has fallen back to its own kernel is not tried again."""
    request = Request.of(params)
    once.remove(_loader())
    expected = Staging(params["state_dir"]).record.get("expected") if request.marks else system.release()
    if params.get("may_fall_back") and not arguments.running_marks():
        return {"changed": False, "reason": ""}
    if arguments.running_marks() != request.marks or system.release() != expected:
        raise FsrigError(
            f"The host did not come up on {request}: it runs {system.release()} with "
            f'"{" ".join(system.command_line())}". A kernel that cannot be loaded, or that panics, falls '
            "back to the host's own. See its console for the cause; Secure Boot refuses unsigned kernels."
        )
    _check_removed(request)
    return {"changed": False, "reason": ""}


def remove(params: KernelParams, check_mode: bool) -> KernelResult:
    """Remove the entry and, once the host is back on its own kernel, the staged ones."""
    staging = Staging(params["state_dir"])
    if not staging.path.exists() and not arguments.running_marks():
        return {"changed": False, "reason": ""}
    if arguments.running_marks() and params.get("rebooted"):
        raise FsrigError(
            f"The host came back with {arguments.running_marks()[0]} still on its command line. "
            "Remove that from wherever it has been copied to in the boot loader."
        )
    if not check_mode:
        once.remove(_loader())
        if not arguments.running_marks():
            staging.clear()
    return {
        "changed": True,
        "reason": "The next boot will use the host's own kernel." if arguments.running_marks() else "",
    }


def _check_removed(request: Request) -> None:
    if left := arguments.left_over(request.add, request.remove):
        raise FsrigError(
            f"The host came up with {' '.join(left)}, which args_remove names. It is built into the kernel "
            "(CONFIG_CMDLINE), or GRUB adds it in a way that fsrig cannot follow. Remove it there."
        )


def _spare_control_node(params: KernelParams, wanted: str) -> None:
    if params.get("control_node"):
        raise FsrigError(
            f"To boot {wanted} fsrig would have to reboot the control node, which it never does. "
            "Nothing was changed. Run the playbook from another machine."
        )


def _entry(request: Request, boot: loader.Loader, staging: Staging) -> tuple[str, Entry]:
    """The release that will run, and the entry that boots it."""
    release = request.release or staging.record.get("home", system.release())
    if is_brought := bool(request.packages or request.files):
        release = staging.stage(request.source, request.packages, request.files)
    staged = staging.folder(release)
    if not is_brought or not staged.exists():
        entry = _pattern(request, boot, staging, release)
    else:
        entry = _pattern(request, boot, staging, "")
        folder = posixpath.join(posixpath.dirname(entry.kernel), FOLDER, release)
        # Beside a link such as /vmlinuz, GRUB's paths start at the root filesystem.
        if not system.path(f"/boot/{posixpath.basename(entry.kernel)}").exists():
            folder = f"/boot/{FOLDER}/{release}"
        initrds = entry.initrds
        # A kernel with no modules can use the host's initramfs. Microcode and tuning images stay either way.
        if (staged / "initrd").exists():
            initrd = f"{folder}/initrd"
            initrds = [initrd if entry.release in loader.file_name(it) else it for it in initrds] or [initrd]
        entry = replace(entry, kernel=f"{folder}/vmlinuz", initrds=initrds)
    words = arguments.build(entry.arguments, request.add, request.remove, request.marks)
    return release, replace(entry, arguments=words)


def _pattern(request: Request, boot: loader.Loader, staging: Staging, release: str) -> Entry:
    """The host's entry for a release, or else for its own. Of several, that most like its own last boot."""
    entries, usual = boot.entries(), set(staging.record.get("arguments", []))
    fitting = [it for it in entries if it.release == (release or staging.record.get("home"))]
    if release and not fitting:
        known = ", ".join(dict.fromkeys(it.release for it in entries))
        raise FsrigError(
            f"The boot loader has no kernel {release}. It has {known}; name one in kernel_release."
        )
    entry = min(fitting or entries, key=lambda it: len(usual.symmetric_difference(it.arguments)))
    return replace(entry, arguments=arguments.expanded(entry.arguments, boot.variables(), request.remove))


def _loader() -> loader.Loader:
    try:
        return loader.find()
    except FsrigError as error:
        raise FsrigError(f"No other kernel can be booted: {error}. Boot the kernel yourself.") from None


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
