"""Write a run as one checksummed archive, which reports, reruns and compares as its folder does."""

import argparse
from pathlib import Path

from ...module_utils.files import sha256_of
from ...module_utils.units import format_size
from ..report.handover import PAGE, export
from ..runs.run import Run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="RUN", type=Path, help="the run's folder")
    parser.add_argument(
        "-o", "--output", type=Path, help="a file or folder to write to; by default NAME.tar.gz, here"
    )
    parser.add_argument(
        "--anonymous",
        action="store_true",
        help="keep only the study, the numbers and general facts about the machine",
    )


def run(args: argparse.Namespace) -> int:
    path, notes = export(Run.open(args.folder), args.output, args.anonymous)
    print(f"Wrote {path} ({format_size(path.stat().st_size)}), with {PAGE} in it.", *notes, sep="\n  ")
    print(f"SHA-256: {sha256_of(path)}")
    return 0
