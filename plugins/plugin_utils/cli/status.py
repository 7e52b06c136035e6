"""Show how far a run has got."""

from __future__ import annotations

import argparse

from ..runs import opening, progress
from ..runs.folder import Run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's folder")


def run(args: argparse.Namespace) -> int:
    found = Run.open(args.run)
    writer = opening.writer(found.path)
    if writer:
        state = f"being measured by {writer['who']}"
    elif all(found.host(name).finished for name in found.request.hosts):
        state = "finished"
    else:
        state = f"no playbook here is following it; resume it with bench_run={found.request.name}"
    print(f"Run {found.request.name}: {state}")
    for name in found.request.hosts:
        host = found.host(name)
        print(progress.describe(found, host) if host.plan else f"{name}: not ready to measure yet")
        stopped = host.blocks[-1].reason if host.blocks else ""
        for line in filter(None, [stopped, *progress.gaps(host)]):
            print(f"  {line}")
    return 0
