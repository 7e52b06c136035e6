"""The programs and data that fsrig keeps on a host: a folder for each, with a manifest written last."""

from __future__ import annotations

import base64
import fcntl
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any, Mapping, Sequence, TypedDict

from .errors import FsrigError
from .files import read_json, sha256_of, write_json
from .process import environment, run
from .records import InstalledTool

MANIFEST = "manifest.json"


class Request(TypedDict, total=False):
    """A tool to look for or, with an `upload`, to install. With a `command`, the upload is its sources."""

    kind: str  # program, fio, system-fio, file or folder
    folder: str
    file: str
    strip: int
    upload: str
    upload_sha256: str
    command: str
    output: str
    record: InstalledTool


class Answer(TypedDict, total=False):
    record: InstalledTool | None
    content: str  # a program built here, in base64, for the control node's cache


def probe_fio(path: Path) -> InstalledTool:
    """What a fio says of itself."""
    # This exits with 1 whether or not the engine is there. Unlike the bare list, it finds a plug-in.
    said = run([path, "--enghelp=libpmem"], ok=None)
    return {
        "version": re.sub(r"^fio-", "", run([path, "--version"]).stdout.strip()),
        "libpmem": not re.search("not found|not loadable", said.stdout + said.stderr),
    }


def system_fio() -> InstalledTool | None:
    found = shutil.which("fio", path=environment()["PATH"])
    return {"path": found, "sha256": sha256_of(Path(found)), **probe_fio(Path(found))} if found else None


def look(prefix: Path, item: Request) -> InstalledTool | None:
    """The record of an installed item, or None if it is missing or damaged."""
    if item["kind"] == "system-fio":
        return system_fio()
    folder = prefix / item["folder"]
    manifest = read_json(folder / MANIFEST)
    if manifest is None:
        return None
    path = folder / manifest["file"]
    record: InstalledTool = manifest["record"]
    record["path"] = str(path)
    if not path.exists() or _size(path) != manifest["size"]:
        return None
    # Hashing a large archive on every run would cost more than the run's other checks together.
    if item["kind"] in ("program", "fio") and sha256_of(path) != record["sha256"]:
        return None
    if item["kind"] == "fio" and run([path, "--version"], ok=None).returncode:
        return None
    return record


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))


def build(sources: Path, command: str, output: str, work: Path, enter: Sequence[str] = ()) -> bytes:
    """Unpack sources in `work`, run a shell command there and return the program that it made.

    `enter` is a command prefix that leads to `work`, for a build under another root.
    """
    run(["tar", "-xf", sources, "--no-same-owner", "-C", work])
    done = run([*(enter or ["env", "-C", str(work)]), "sh", "-ec", command], ok=None)
    if done.returncode or not (work / output).is_file():
        said = "\n".join((done.stderr.strip() or done.stdout.strip()).splitlines()[-20:])
        raise FsrigError(
            f"The build of {output} ended with exit code {done.returncode} and no program:\n{said}"
        )
    return (work / output).read_bytes()


def install(prefix: Path, item: Request) -> Answer:
    """Put an uploaded item in place, building it first if it has a `command`."""
    upload, folder = Path(item["upload"]), prefix / item["folder"]
    if sha256_of(upload) != item["upload_sha256"]:
        raise FsrigError(f"{item['file']} was damaged on its way to the host. Run the playbook again.")
    prefix.mkdir(mode=0o755, parents=True, exist_ok=True)
    record, result = item["record"].copy(), Answer()
    with tempfile.TemporaryDirectory(prefix=".new-", dir=prefix) as temporary:
        staged, work = Path(temporary, "staged"), Path(temporary, "work")
        staged.mkdir()
        staged.chmod(0o755)
        path = staged / item["file"]
        if item.get("command"):
            work.mkdir()
            program = build(upload, item["command"], item["output"], work)
            path.write_bytes(program)
            result["content"] = base64.b64encode(program).decode()
        elif item["kind"] == "folder":
            path.mkdir()
            run(["tar", "-xf", upload, "--no-same-owner", f"--strip-components={item['strip']}", "-C", path])
        else:
            shutil.copyfile(upload, path)
        path.chmod(0o644 if item["kind"] == "file" else 0o755)
        record["sha256"] = item["upload_sha256"] if path.is_dir() else sha256_of(path)
        if item["kind"] == "fio":
            record.update(probe_fio(path))
        write_json(staged / MANIFEST, {"file": item["file"], "size": _size(path), "record": record})
        # Two inventory hosts may be one machine, and the other may be running its copy already.
        with (prefix / ".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            record["path"] = str(folder / item["file"])
            if look(prefix, item) != record:
                if folder.exists():
                    folder.rename(Path(temporary, "old"))
                staged.rename(folder)
    return {**result, "record": record}


def _link_fio(prefix: Path, path: str, check_mode: bool) -> bool:
    """Point PREFIX/bin/fio at this fio, whose own path changes with every build. Returns whether it moved."""
    link = prefix / "bin/fio"
    # With a prefix such as /usr/local, a file there, or a link out of the prefix, is the user's own.
    is_own = link.is_symlink() and Path(os.readlink(link)).parent.parent == prefix
    if (os.path.lexists(link) and not is_own) or os.path.realpath(link) == os.path.realpath(path):
        return False
    if not check_mode:
        link.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
        new = link.with_name(f".fio.{os.getpid()}")
        new.symlink_to(path)
        new.replace(link)
    return True


def serve(params: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """Install the items that come with an upload, and look for the others."""
    prefix = Path(params["prefix"])
    results = [
        install(prefix, item) if item.get("upload") and not check_mode else {"record": look(prefix, item)}
        for item in params["tools"]
    ]
    linked = [
        _link_fio(prefix, record["path"], check_mode)
        for item, result in zip(params["tools"], results)
        if item["kind"] == "fio" and (record := result["record"])
    ]
    return {"changed": any(linked) or any(item.get("upload") for item in params["tools"]), "tools": results}
