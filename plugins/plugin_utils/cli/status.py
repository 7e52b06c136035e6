"""Show how far a run has got."""

import argparse
import shlex

from ..runs import opening, progress
from ..runs.run import Run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's folder")


def run(args: argparse.Namespace) -> int:
    found = Run.open(args.run)
    # The folder may have been renamed, and its name is what finds it.
    name = found.path.resolve().name
    writer = opening.writer(found.path)
    hosts = [found.host(each) for each in found.request.hosts]
    if writer:
        state = f"being measured by {writer['who']}"
    elif hosts and all(host.finished for host in hosts):
        state = "finished"
    else:
        state = (
            f"no playbook on this machine is running it; resume it with {shlex.quote(f'bench_run={name}')}"
        )
    print(f"Run {name}: {state}", *found.damage, sep="\n  ")
    for host in hosts:
        stopped = host.blocks[-1].reason if host.blocks else ""
        lines = [progress.describe(found, host), stopped, *host.damage(), *progress.gaps(host)]
        print(*map(found.secrets.hide, filter(None, lines)), sep="\n  ")
    return 0
