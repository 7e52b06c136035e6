"""The versions of the software that a run uses: some packages and programs, and the libraries under them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Collection, NamedTuple

from ..files import sha256_of
from ..process import environment, run

_DPKG = r"${db:Status-Status}\t${Package}\t${Version}\t${Pre-Depends},${Depends}\t${Provides}\t${Section}\n"
_RPM = r"installed\t%{NAME}\t%{VERSION}-%{RELEASE}\t[%{REQUIRENAME},]\t[%{PROVIDENAME},]\t\n"
# dpkg's states of a configured package. libc-bin, for one, has triggers pending during most installations.
INSTALLED = ("installed", "triggers-pending", "triggers-awaited")
UNPACKAGED = " (not from a package)"


class Package(NamedTuple):
    version: str
    requires: list[str]
    provides: list[str]
    section: str


def versions(family: str, packages: Collection[str], words: Collection[str]) -> dict[str, str]:
    """Of `words`, those that name a program on PATH count. A program without a package gets its checksum."""
    programs = _on_path(words)
    owners = _owners(family, set(programs.values())) if programs else {}
    query = {"Debian": ["dpkg-query", "-Wf", _DPKG], "RedHat": ["rpm", "-qa", "--qf", _RPM]}.get(family)
    found = with_libraries(parse(run(query).stdout), [*packages, *owners.values()]) if query else {}
    for name, path in programs.items():
        if path not in owners:
            found[name + UNPACKAGED] = f"SHA-256 {sha256_of(Path(path))[:16]}"
    return dict(sorted(found.items()))


def parse(listing: str) -> dict[str, Package]:
    rows = (line.split("\t") for line in listing.splitlines() if line.startswith(INSTALLED))
    return {it[1]: Package(it[2], _names(it[3]), _names(it[4]), it[5]) for it in rows}


def _names(relations: str) -> list[str]:
    """Without versions and architectures. Each alternative counts."""
    return [re.split(r"[ :]", it.strip())[0] for it in re.split(r"[,|]", relations) if it.strip()]


def with_libraries(installed: dict[str, Package], names: Collection[str]) -> dict[str, str]:
    """Follows dependencies on libraries, and those of a metapackage, as from postgresql to postgresql-15."""
    providers = defaultdict(list)
    for name, package in installed.items():
        for provided in (name, *package.provides):
            providers[provided].append(name)
    found: dict[str, str] = {}
    queue = [name for name in names if name in installed]
    for name in queue:
        if name not in found:
            found[name] = installed[name].version
            queue += [
                other
                for required in installed[name].requires
                for other in providers[required]
                if ".so" in required
                or installed[other].section.endswith("libs")
                or other.startswith(f"{name}-")
            ]
    return found


def _on_path(words: Collection[str]) -> dict[str, str]:
    """The real path of each program. Listing the folders is faster than looking for thousands of words."""
    wanted, found = set(words), {}
    for folder in filter(Path.is_dir, map(Path, reversed(environment()["PATH"].split(":")))):
        for path in folder.iterdir():
            if path.name in wanted and path.is_file() and os.access(path, os.X_OK):
                found[path.name] = str(path.resolve())
    return found


def _owners(family: str, paths: set[str]) -> dict[str, str]:
    """The package of each file that has one."""
    if family == "RedHat":
        answers = {path: run(["rpm", "-qf", "--qf", r"%{NAME}\n", path], ok=None) for path in paths}
        return {path: it.stdout.split()[0] for path, it in answers.items() if not it.returncode}
    if family != "Debian":
        return {}
    # Where /bin is a link to /usr/bin, dpkg may know a file by either path.
    spellings = {it: path for path in paths for it in (path, re.sub(r"^/usr(?=/s?bin/)", "", path))}
    listed = re.findall(
        r"(?m)^([^\s:,]+)\S*(?:, \S+)*: (/.*)", run(["dpkg-query", "-S", *spellings], ok=None).stdout
    )
    return {spellings[path]: name for name, path in listed if path in spellings}
