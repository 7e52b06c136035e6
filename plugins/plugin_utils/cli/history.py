"""Show each result's trend over many runs, find steps, and fail a nightly job on a regression."""

import argparse
import sys
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..analysis.history import History
from ..report.history import Overview
from ..report.next_steps import Where
from ..runs import nights
from . import compare


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", type=Path, nargs="+", help="a run, or a folder of runs")
    parser.add_argument("--accept", metavar="RUN", help="start a new level at this run, and remember that")
    compare.configure_judging(parser, "a regression has been neither fixed nor accepted")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the text")
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", type=Path, help="by default the folder of the runs"
    )
    printed = parser.add_argument_group("for the commands that are printed beside a step")
    printed.add_argument("-i", "--inventory", default="inventory.yml", help="default: %(default)s")
    printed.add_argument("--tree", default="linux", help="a git tree of Linux, if the runs name none")


def run(args: argparse.Namespace) -> int:
    return compare.as_gate(_history, args)


def _history(args: argparse.Namespace) -> int:
    history, paths = History(*compare.margin_and_spread(args), args.metric or []), nights.find(args.runs)
    if args.accept:
        nights.accept(args.accept, paths)
    for night, measured in nights.read(paths):
        history.add(night, measured)
    if unknown := set(args.metric or ()) - {result.name for result in history.results}:
        raise FsrigError(f'--metric: no usable run has the metric "{min(unknown)}". Check its name.')
    newest = history.nights[-1].path
    folder = args.output or (newest.parent if newest.name not in ("", "..") else newest.resolve().parent)
    overview = Overview(history, folder, Where(args.inventory, args.tree))
    print(overview.json() if args.json else overview.text(), end="", flush=True)
    try:
        overview.write()
    except OSError as error:
        raise FsrigError(
            f"Could not write the page in {folder}: {error.strerror}. Choose a folder with -o."
        ) from None
    print(f"\nPage: {(folder / 'history.html').resolve()}", file=sys.stderr if args.json else sys.stdout)
    return overview.conclusion[0]
