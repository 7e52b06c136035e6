"""List the studies that come with fsrig."""

import argparse
import textwrap

from ...module_utils.words import count
from ..study.load import load_study, shipped_studies


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--paths", action="store_true", help="print only the paths of their files")


def run(args: argparse.Namespace) -> int:
    for name, path in shipped_studies().items():
        if args.paths:
            print(path)
            continue
        study = load_study(path, "published")
        lines = [study.title]
        if source := study.source:
            lines.append(
                ", ".join(filter(None, (" and ".join(source.authors), source.publisher, source.date)))
            )
        needs = "; needs persistent memory, real or emulated" * study.needs.dax
        lines.append(f"{count(len(study.claims), 'claim')} about {', '.join(study.filesystems)}{needs}")
        print(name)
        for line in filter(None, lines):
            print(textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="      "))
    return 0
