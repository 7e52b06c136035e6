"""Packages out of Debian, on any control node that has apt, without touching that node's own apt."""

import re
import shutil
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import read_text
from ...module_utils.process import run

# Debian 12, wherever no other release is named.
SUITE = "bookworm"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def find_mirror(given: str = "") -> str | None:
    """The user's mirror, else the one in this machine's apt sources, else mmdebstrap's default."""
    if given:
        return given.rstrip("/")
    if shutil.which("apt-get"):
        listed = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"], ok=None).stdout
        for address in listed.split():
            if address.startswith(("http:", "https:", "file:")):
                return address.rstrip("/")
    default = re.search(r"my \$mirror\s*=\s*'(\S+)'", read_text(shutil.which("mmdebstrap") or ""))
    return default[1] if default else None


def fetch(package: str, source: bool, suite: str, given_mirror: str, work: Path) -> tuple[Path, str]:
    """Today's version of a package, or of its upstream source, checked against Debian's signed index."""
    mirror = find_mirror(given_mirror)
    if not mirror or not KEYRING.exists() or not shutil.which("apt-get"):
        raise FsrigError(
            f"Debian's {package} cannot be fetched: the control node needs apt, Debian's archive keys and "
            "the address of a mirror. Install debian-archive-keyring, and install mmdebstrap or set "
            "tools_debian_mirror."
        )
    state, files = work / "apt", work / "files"
    for folder in (state / "lists/partial", state / "none", files):
        folder.mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(
        f"{'deb-src' if source else 'deb'} [signed-by={KEYRING} arch=amd64] {mirror} {suite} main\n"
    )
    # Proxies carry over from the machine's own configuration; its lists, pins and hooks do not.
    (state / "apt.conf").write_text(
        "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Pre-Invoke;\n"
        "#clear APT::Update::Post-Invoke-Success;\n#clear Acquire::IndexTargets::deb::DEP-11;\n"
    )
    options = {
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::State::lists": state / "lists",
        "Dir::Cache": state,
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": state / "none",
        "Dir::Etc::Preferences": state / "status",
        "Dir::Etc::PreferencesParts": state / "none",
        "APT::Architecture": "amd64",
        "APT::Sandbox::User": "root",
        "APT::Update::Error-Mode": "any",
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
    }
    apt = ["env", "-C", files, "apt-get", "-q", "-c", state / "apt.conf"]
    apt += [f"-o{name}={value}" for name, value in options.items()]
    run([*apt, "update"])
    run([*apt, *(["source", "--download-only", "--only-source"] if source else ["download"]), package])
    found = [path for path in files.glob("*.orig.tar.*" if source else "*.deb") if path.suffix != ".asc"]
    if len(found) != 1:
        raise FsrigError(f"Debian's {package} came as {len(found)} archives where one was expected.")
    return found[0], re.sub(r"\.orig\.tar\..*", "", found[0].name.split("_")[1]).replace("%3a", ":")
