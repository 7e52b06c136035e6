"""Write a folder to start from: an inventory, an ansible.cfg and a commented study."""

import argparse
import os
import shlex
import stat
from pathlib import Path

from ...module_utils.errors import FsrigError

STARTER = Path(__file__).resolve().parents[3] / "templates" / "starter"
SCHEMA = Path(__file__).resolve().parents[3] / "studies" / "study.schema.json"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="made if it is missing; no file is overwritten"
    )


def run(args: argparse.Namespace) -> int:
    folder: Path = args.folder
    files = {name: (STARTER / name).read_text() for name in ("lab", "ansible.cfg", "study.yml")}
    files[SCHEMA.name] = SCHEMA.read_text()
    # Do not resolve the path: in a checkout, the collection is reached through a symlink.
    collections = Path(__file__).absolute().parents[6]
    files["ansible.cfg"] = files["ansible.cfg"].replace("@COLLECTIONS@", str(collections))
    if taken := [name for name in files if os.path.lexists(folder / name)]:
        raise FsrigError(
            f"{folder} already has {', '.join(taken)}. Nothing was written. Give another folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with (folder / name).open("x") as stream:
                stream.write(text)
    except OSError as error:
        raise FsrigError(f"{error.filename or folder} cannot be written: {error.strerror}.") from None
    print(f"Wrote {', '.join(files)}. Next:\n")
    print(f"    cd {shlex.quote(str(folder))}")
    if folder.stat().st_mode & stat.S_IWOTH:
        print('    export ANSIBLE_CONFIG="$PWD/ansible.cfg"    # Ansible distrusts an open folder')
    print("    fsrig plan study.yml")
    print("    ansible-playbook fsrig.testbed.bench -i lab    # as root, or add -K for sudo's password")
    print("\nFor an inventory of a server's own disks:\n")
    print("    ansible-playbook fsrig.testbed.discover -i HOST,")
    return 0
