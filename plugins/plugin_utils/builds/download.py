"""Downloading a file with a known checksum, and extracting the parts that a study uses."""

import http.client
import shutil
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import sha256_of
from ...module_utils.process import run

APT_HELPER = Path("/usr/lib/apt/apt-helper")


def fetch(addresses: Sequence[str], sha256: str, path: Path, advice: str = "") -> None:
    """Try each address in turn until one gives the right content."""
    failures = []
    for address in addresses:
        try:
            _copy(address, path)
        except (OSError, ValueError, http.client.HTTPException, FsrigError) as error:
            failures.append(f"{address}: {error}")
            continue
        if (found := sha256_of(path)) == sha256.lower():
            return
        failures.append(f"{address}: its SHA-256 is {found}, not {sha256}")
    raise FsrigError(f"The file could not be fetched to the control node ({'; '.join(failures)}). {advice}")


def _copy(address: str, path: Path) -> None:
    # Some machines reach a mirror only through a proxy that apt alone knows.
    if "/pool/" in address and APT_HELPER.exists():
        run([APT_HELPER, "-o", "APT::Sandbox::User=root", "download-file", address, path])
        return
    with urllib.request.urlopen(address, timeout=60) as response, path.open("wb") as stream:
        shutil.copyfileobj(response, stream)


def extract_file(archive: Path, member: str, folder: Path) -> Path:
    """Extract one file from a Debian package or a tar archive."""
    folder.mkdir()
    if archive.suffix == ".deb":
        run(["dpkg-deb", "--extract", archive, folder])
    else:
        run(["tar", "-xf", archive, "--no-same-owner", "-C", folder])
    if not (folder / member).is_file():
        raise FsrigError(f"{archive.name} holds no file {member}.")
    return folder / member


def extract_matching(archive: Path, keep: Sequence[str], path: Path) -> None:
    """Write the members that match the patterns to a new archive."""
    folder = path.with_name("kept")
    folder.mkdir()
    patterns = ["--wildcards", "--no-wildcards-match-slash", "--", *keep]
    run(["tar", "-xf", archive, "--no-same-owner", "-C", folder, *patterns])
    pack(folder, path)


def pack(folder: Path, path: Path) -> None:
    """A .tar.gz of a folder's content, without its owners."""
    members = sorted(member.name for member in folder.iterdir())
    fixed = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--use-compress-program=gzip -n1"]
    run(["tar", "-cf", path, *fixed, "-C", folder, "--", *members])
