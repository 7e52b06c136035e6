"""Start, stop and enter fsrig's VM."""

import argparse
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..builds.cache import default_cache
from . import image
from .machine import Machine
from .settings import RELEASES, Settings

_ACTIONS = {
    "build": "make the image and the build root, and start nothing",
    "up": "create and start the VM, and wait for SSH",
    "down": "shut it down and keep its disks",
    "kill": "cut its power",
    "destroy": "remove it with its disks",
    "ssh": "log in, or run a command",
    "inventory": "print an Ansible inventory for the running VM",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    for name, summary in _ACTIONS.items():
        action = actions.add_parser(name, help=summary)
        action.add_argument("--name", default="lab", help="the instance (default: lab)")
        action.add_argument("--cache", type=Path, default=default_cache(), help="fsrig_cache_dir")
        if name in ("build", "up"):
            action.add_argument("--release", choices=RELEASES)
            action.add_argument("--bare", action=argparse.BooleanOptionalAction, help="leave the tools out")
            action.add_argument("--server", action=argparse.BooleanOptionalAction, help="a server in use")
        if name == "up":
            action.add_argument("--labels", action=argparse.BooleanOptionalAction, help="label the NVDIMMs")
            action.add_argument("--cores", type=int, help="on each NUMA node")
            action.add_argument("--disks", type=int, help="number of spare disks")
            action.add_argument("--cxl-cards", type=int, help="number of persistent CXL cards")
            action.add_argument("--cxl-volatile-cards", type=int, help="number of volatile ones")
            for size in ("--memory", "--nvdimm-size", "--disk-size", "--cxl-size"):
                action.add_argument(size, metavar="SIZE")
        if name in ("ssh", "inventory"):
            action.add_argument("--user", choices=("root", "lab"), default="root", help="lab has sudo")
        if name == "ssh":
            action.add_argument("command", nargs=argparse.REMAINDER)
    return parser


def _act(args: argparse.Namespace) -> None:
    machine = Machine(args.name, args.cache, lambda line: print(line, file=sys.stderr))
    given = {key: value for key, value in vars(args).items() if value is not None}
    if args.action == "build":
        image.prepare(machine.cache, Settings.parse(given), machine.say)
    elif args.action == "up":
        machine.up(Settings.parse((asdict(machine.settings) if machine.exists else {}) | given))
    elif args.action in ("down", "kill", "destroy"):
        getattr(machine, args.action)()
    elif machine.pid is None:
        raise FsrigError(f'The VM "{machine.name}" is not running. Start it with `up`.')
    elif args.action == "ssh":
        os.execvp("ssh", machine.ssh(*args.command, user=args.user))
    else:
        print(json.dumps({"all": {"hosts": {"vm": machine.variables(args.user)}}}, indent=1))


def main() -> int:
    try:
        _act(_parser().parse_args())
    except (FsrigError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
