"""Rebuild a run's report from its folder, and print the verdicts."""

import argparse
import sys
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import write_bytes
from ..analysis.findings import findings_of, places_of
from ..records import archive
from ..report import junit
from ..report.anonymous import anonymous
from ..report.build import write_report
from ..runs.run import Run
from ..verdicts.judging import CONTRADICTED, INCONCLUSIVE, NOT_TESTABLE

# Each choice of --fail-on also fails on the verdicts before it.
FAILURES = (CONTRADICTED, INCONCLUSIVE, NOT_TESTABLE)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="RUN", type=Path, help="a run's folder, or its archive; it may be unfinished"
    )
    parser.add_argument(
        "--anonymous",
        action="store_true",
        help="report only the study, the numbers and general facts about the machine",
    )
    parser.add_argument(
        "--fail-on",
        choices=FAILURES,
        help="exit with 1 if a claim has this verdict, or one that is listed before it",
    )
    parser.add_argument("--junit", metavar="FILE", type=Path, help="also write the claims as JUnit XML")


def run(args: argparse.Namespace) -> int:
    folder = archive.unpack_beside(args.folder) if archive.is_archive(args.folder) else args.folder
    print(write_report(folder, args.anonymous))
    print(f"\nReport: {(folder / 'report.html').resolve()}")
    if not (args.fail_on or args.junit):
        return 0
    measured = Run.open(folder).measured(checks_output=False)
    measured = anonymous(measured) if args.anonymous else measured
    findings = findings_of(measured, places_of(measured))
    if not findings:
        raise FsrigError(f"The study of {folder} has no claims to fail on. Add `claims` to it.")
    fail_on = FAILURES[: FAILURES.index(args.fail_on) + 1] if args.fail_on else ()
    if args.junit:
        write_bytes(args.junit, junit.as_xml(measured.study.name, findings, fail_on))
    if failed := dict.fromkeys(
        f"{it.id} is {it.result.verdict}" for it in findings if it.result.verdict in fail_on
    ):
        print(f"fsrig: --fail-on {args.fail_on}: {', '.join(failed)}.", file=sys.stderr)
    return int(bool(failed))
