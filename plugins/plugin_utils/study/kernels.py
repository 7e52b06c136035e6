"""A kernel as typed, in a study or in the kernel role's variables, read into the form that a run keeps."""

import re
from collections.abc import Mapping
from pathlib import Path

from ...module_utils.boot.kernel import Request
from ...module_utils.errors import FsrigError
from ...module_utils.words import quote, truth
from . import schema
from .model import Kernel
from .programs import is_address, path_from, read_patches

# As a source, this word stands for the linux-source package of Debian.
DEBIAN = "debian"
_NUMBER = re.compile(r"-?[0-9]+|0x[0-9a-fA-F]+")


def build(typed: schema.Kernel, folder: Path) -> Kernel:
    """Paths start at `folder`."""
    given = [key for key in ("package", "file", "release", "source") if getattr(typed, key)]
    if given[1:]:
        raise FsrigError(f"{' and '.join(given)} each name a kernel. Keep one of them.")
    for key in ("ref", "patches", "config"):
        if getattr(typed, key) and not typed.source:
            raise FsrigError(f"has `{key}` but no `source` to build. Name a git tree, a folder or a tarball.")
    source = typed.source.strip()
    if is_address(source) and not typed.ref.strip():
        raise FsrigError(
            f"{quote(source)} is a URL. For git, add a `ref`. Download a tarball, and give its path."
        )
    kernel = Kernel(
        **typed.model_dump(include={"package", "args", "args_remove", "optional"}),
        file=[str(path_from(folder, name)) for name in typed.file],
        release=typed.release.strip(),
        source=source if source in ("", DEBIAN) or is_address(source) else str(path_from(folder, source)),
        ref=typed.ref.strip(),
        patches=read_patches(typed.patches, folder),
        config=options(typed.config),
    )
    try:
        Request.of({"package": kernel.package, "args": kernel.args, "args_remove": kernel.args_remove})
    except FsrigError as error:
        raise FsrigError(str(error).replace("kernel_", "")) from None
    return kernel


def options(typed: Mapping[str, str]) -> dict[str, str]:
    """By name without CONFIG_, each value as .config spells it."""
    found: dict[str, str] = {}
    for key, value in typed.items():
        name = key.strip().removeprefix("CONFIG_")
        if not re.fullmatch(r"\w+", name, re.ASCII) or name in found or not value.isprintable():
            raise FsrigError(f"config: {quote(key)} must be an option's name, given once, with one value.")
        found[name] = _value(value.strip())
    return found


def _value(typed: str) -> str:
    if typed.lower() in ("y", "m", "n"):
        return typed.lower()
    if _NUMBER.fullmatch(typed) or re.fullmatch(r'".*"', typed):
        return typed
    if typed and (switch := truth(typed)) is not None:
        return "y" if switch else "n"
    return '"{}"'.format(re.sub(r'(["\\])', r"\\\1", typed))
