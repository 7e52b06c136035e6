"""Rebuild a run's report from its folder, and print the verdicts."""

import argparse
from pathlib import Path

from ..records import archive
from ..report.build import write_report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="RUN", type=Path, help="a run's folder, or its archive; it may be unfinished"
    )
    parser.add_argument(
        "--anonymous",
        action="store_true",
        help="report only the study, the numbers and listed facts of the machine",
    )


def run(args: argparse.Namespace) -> int:
    folder = archive.unpack_beside(args.folder) if archive.is_archive(args.folder) else args.folder
    print(write_report(folder, args.anonymous))
    print(f"\nReport: {(folder / 'report.html').resolve()}")
    return 0
