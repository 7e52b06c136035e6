"""The names of a distribution's packages, as a study gives them."""

from __future__ import annotations

import re

from ..errors import FsrigError
from ..words import quote

# In the fsrig role's package list, this prefix marks a distribution's own package name.
BY_NAME = "package:"
# To apt and dnf, anything else is a version, a pattern, a file or, with a dash at its end, a removal.
_PACKAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9+._-]*(?<![-.])(?<!\.deb)(?<!\.rpm)")


def parse(typed: list[str]) -> list[str]:
    names = [name for text in typed for name in text.replace(",", " ").split()]
    for name in names:
        if not _PACKAGE.fullmatch(name):
            raise FsrigError(
                f"{quote(name)} is not the name of a package. Give the distribution's name for it, "
                "without a version, a pattern or a path."
            )
    return list(dict.fromkeys(names))
