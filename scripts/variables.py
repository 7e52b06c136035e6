"""Writes docs/variables.md from the roles' argument specs. With --check, only tells whether it is current."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/variables.md"
FIRST = ["bench", "storage", "fsrig"]
HEAD = """# Variables

Set these in the inventory or with `-e`. Each role also works alone, as `fsrig.testbed.NAME`, in a play with
`become: true`. `make docs` writes this page from the roles' argument specs.
"""


def text(description: str | list[str]) -> str:
    return " ".join((description if isinstance(description, str) else " ".join(description)).split())


def row(name: str, option: dict[str, Any]) -> str:
    default = option.get("default")
    shown = (
        ""
        if default in (None, "", [])
        else f"`{default if isinstance(default, str) else json.dumps(default)}`"
    )
    choices = f" One of: {', '.join(map(str, option['choices']))}." if "choices" in option else ""
    meaning = (text(option["description"]) + choices).replace("|", r"\|")
    return f"| `{name}` | {shown} | {meaning} |"


def section(role: Path) -> str:
    spec = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    lines = [
        f"## {role.name}",
        "",
        f"{spec['short_description']}. {text(spec.get('description', ''))}".strip(),
    ]
    if spec.get("options"):
        lines += ["", "| Variable | Default | Meaning |", "|---|---|---|"]
        lines += [row(name, option) for name, option in spec["options"].items()]
    return "\n".join(lines) + "\n"


def main() -> int:
    names = FIRST + sorted({role.name for role in (ROOT / "roles").iterdir()} - set(FIRST))
    page = "\n".join([HEAD, *(section(ROOT / "roles" / name) for name in names)])
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(page)
    elif PAGE.read_text() != page:
        print("docs/variables.md is out of date. Run: make docs", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
