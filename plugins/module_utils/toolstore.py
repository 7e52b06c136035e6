"""The programs and data that fsrig keeps on a host: a folder for each, with a manifest written last."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any, Mapping, Sequence, TypedDict

from .errors import FsrigError
from .files import locked, read_json, sha256_of, write_json
from .process import environment, run
from .records import InstalledTool

MANIFEST = "manifest.json"


class Request(TypedDict, total=False):
    """A tool to look for or, with an `upload`, to install. With a `command`, the upload is to be built."""

    # program, fio and system-fio are one executable, and prefix is all that a build installed.
    # file and folder are data.
    kind: str
    folder: str
    file: str
    strip: int
    link: str
    upload: str
    upload_sha256: str
    command: str
    output: str
    record: InstalledTool


class Answer(TypedDict, total=False):
    record: InstalledTool | None
    built: str  # the path of what a command has built, for the control node to fetch
    free: int  # the bytes that are left for a missing tool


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
    # Hashing a large archive on every run would cost more than the run's other checks together.
    if not is_unchanged(path):
        return None
    if item["kind"] in ("program", "fio") and sha256_of(path) != record["sha256"]:
        return None
    if item["kind"] == "prefix" and _checksums(path) != manifest["files"]:
        return None
    if item["kind"] == "fio" and run([path, "--version"], ok=None).returncode:
        return None
    return record


def is_unchanged(path: Path) -> bool:
    """Whether an installed file or folder still has its size, and a file its time too."""
    manifest = read_json(path.with_name(MANIFEST), {})
    if not path.exists() or _size(path) != manifest.get("size"):
        return False
    return manifest.get("modified") in (None, path.stat().st_mtime_ns)


def checksums(prefix: Path) -> dict[str, str]:
    """Those of a program's files as they were built, by their paths from its prefix."""
    if prefix.name != "prefix":
        single = read_json(prefix / MANIFEST)
        return {single["file"]: single["record"]["sha256"]}
    return dict(read_json(prefix.with_name(MANIFEST), {}).get("files", {}))


def _checksums(folder: Path) -> dict[str, str]:
    files = (it for it in sorted(folder.rglob("*")) if it.is_file() and not it.is_symlink())
    return {str(it.relative_to(folder)): sha256_of(it) for it in files}


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))


def build(
    sources: Path,
    command: str,
    output: str,
    work: Path,
    prefix: Path,
    built: Path,
    enter: Sequence[object] = (),
) -> None:
    """Unpack sources in `work` and run a script there. `built` gets its `output`, or all of `prefix` packed.

    `enter` starts a command in `work` and sets FSRIG_PREFIX, for a build under another root.
    """
    run(["tar", "-xf", sources, "--no-same-owner", "-C", work])
    (prefix / "bin").mkdir(parents=True)
    enter = enter or ["env", "-C", work, f"FSRIG_PREFIX={prefix}"]
    done = run([*enter, "bash", "-ec", f"exec 2>&1; {command}"], ok=None)
    places = (work / output, prefix / "bin" / output) if output else prefix.rglob("*")
    made = next((it for it in places if it.is_file()), None)
    if done.returncode or not made:
        lacking = f"it made no {output}" if output else "it installed nothing in $FSRIG_PREFIX"
        ending = f"it ended with exit code {done.returncode}" if done.returncode else lacking
        said = "\n".join(line[:300] for line in (done.stdout + done.stderr).splitlines()[-20:])
        raise FsrigError(f"The build failed: {ending}." + f" Its last lines:\n{said}" * bool(said))
    if output:
        shutil.copyfile(made, built)
    else:
        # Servers and benchmarks may run under accounts of their own.
        run(["tar", "-czf", built, "--mode=a+rX,go-w", "-C", prefix, "."])


def _build_here(prefix: Path, item: Request) -> Answer:
    """In the folder that the program will have, since a build may compile that path in."""
    upload, folder = Path(item["upload"]), prefix / item["folder"]
    built = upload.with_name("built")
    with locked(folder), tempfile.TemporaryDirectory(prefix=".new-", dir=prefix) as temporary:
        own = Path(temporary, "prefix") if item["output"] else folder / "prefix"
        (work := Path(temporary, "work")).mkdir()
        shutil.rmtree(own, ignore_errors=True)
        try:
            build(upload, item["command"], item["output"], work, own, built)
        finally:
            shutil.rmtree(own if item["output"] else folder, ignore_errors=True)
    return {"built": str(built)}


def install(prefix: Path, item: Request) -> Answer:
    """Put an uploaded item in place, or build it if it has a `command`."""
    upload, folder = Path(item["upload"]), prefix / item["folder"]
    if sha256_of(upload) != item["upload_sha256"]:
        raise FsrigError(f"{item['folder']} was damaged on its way to the host. Run the playbook again.")
    prefix.mkdir(mode=0o755, parents=True, exist_ok=True)
    if item.get("command"):
        return _build_here(prefix, item)
    record: InstalledTool = {**item["record"], "sha256": item["upload_sha256"]}
    with tempfile.TemporaryDirectory(prefix=".new-", dir=prefix) as temporary:
        staged = Path(temporary, "staged")
        staged.mkdir()
        staged.chmod(0o755)
        path = staged / item["file"]
        manifest: dict[str, object] = {"file": item["file"], "record": record}
        if item["kind"] in ("folder", "prefix"):
            path.mkdir()
            run(["tar", "-xf", upload, "--no-same-owner", f"--strip-components={item['strip']}", "-C", path])
        elif item["kind"] == "file":
            # Data may be too large to fit twice.
            shutil.move(str(upload), path)
            os.chown(path, os.geteuid(), os.getegid())
            # Else a crash could leave its size and time without its content.
            run(["sync", path])
            manifest["modified"] = path.stat().st_mtime_ns
        else:
            shutil.copyfile(upload, path)
        path.chmod(0o644 if item["kind"] == "file" else 0o755)
        if item["kind"] == "fio":
            record.update(probe_fio(path))
        if item["kind"] == "prefix":
            manifest["files"] = _checksums(path)
        write_json(staged / MANIFEST, {**manifest, "size": _size(path)})
        # Two inventory hosts may be one machine, and the other may be running its copy already.
        with (prefix / ".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            record["path"] = str(folder / item["file"])
            if look(prefix, item) != record:
                if folder.exists():
                    folder.rename(Path(temporary, "old"))
                staged.rename(folder)
    return {"record": record}


def _link_data(link: Path, path: Path, check_mode: bool) -> bool:
    """With hard links, since `cp -r`, `tar` and `du` would take a symbolic link for the data."""
    if path.is_dir():
        is_linked = link.is_dir() and _size(link) == _size(path)
    else:
        is_linked = link.exists() and link.samefile(path)
    if not is_linked and not check_mode:
        link.parent.mkdir(mode=0o755, exist_ok=True)
        run(["rm", "-rf", "--one-file-system", link])
        run(["cp", "-al", path, link])
    return not is_linked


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
    prefix, answers, changed = Path(params["prefix"]), [], False
    for item in params["tools"]:
        is_new = bool(item.get("upload"))
        answer = install(prefix, item) if is_new and not check_mode else Answer(record=look(prefix, item))
        if not (record := answer.get("record")):
            answer["free"] = shutil.disk_usage(
                next(it for it in (prefix, *prefix.parents) if it.exists())
            ).free
        elif item.get("link") and item["kind"] == "fio":
            changed |= _link_fio(prefix, record["path"], check_mode)
        elif item.get("link"):
            changed |= _link_data(prefix / item["link"], Path(record["path"]), check_mode)
            record["link"] = str(prefix / item["link"])
        changed |= is_new
        answers.append(answer)
    return {"changed": changed, "tools": answers}
