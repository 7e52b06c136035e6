"""Writes docs/variables.md, docs/tools.md and each role's README. --check only compares them."""

from __future__ import annotations

import json
import re
import shlex
import sys
from pathlib import Path
from typing import Any

import tools
import yaml
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems import recipes
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems.tmpfs import Tmpfs
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds import fio
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import named_recipes

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/variables.md"
FIRST = ["bench", "storage", "fsrig"]
HEAD = """# Variables

Set these in the inventory or with `-e`. Each role also works alone, as `fsrig.testbed.NAME`, in a play with
`become: true`; `roles/NAME/README.md` has an example.
`make docs` writes this page from the roles' argument specs.
"""
FOOT = """[Variables](../../docs/variables.md) lists those of all roles.
`make docs` writes this page from `meta/` and `defaults/`.
"""


def text(description: str | list[str]) -> str:
    """On one line, with Ansible's markup for code as Markdown's."""
    line = " ".join((description if isinstance(description, str) else " ".join(description)).split())
    return re.sub(r"\b[COV]\(([^)]*)\)", r"`\1`", line)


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


def specs(role: Path) -> dict[str, dict[str, Any]]:
    return dict(yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"])


def section(heading: str, spec: dict[str, Any]) -> str:
    lines = [heading, "", f"{spec['short_description']}. {text(spec.get('description', ''))}".strip()]
    if spec.get("options"):
        lines += ["", "| Variable | Default | Meaning |", "|---|---|---|"]
        lines += [row(name, option) for name, option in spec["options"].items()]
    return "\n".join(lines) + "\n"


def recipe_commands() -> str:
    lines = []
    for name, keys in named_recipes.table().items():
        recipe = recipes.parse(keys)
        if isinstance(recipe, Tmpfs):
            steps = [recipe.within(1).mount_command("fsrig-tmpfs", "FOLDER")]
        else:
            steps = [recipe.mkfs_command("DEVICE", "UUID", None), recipe.mount_command("DEVICE", "FOLDER")]
        steps += recipe.after_mount("FOLDER")
        lines += ["", f"# Recipe {name}", *(shlex.join(it).replace("size=1,", "size=BYTES,") for it in steps)]
    return "\n".join(lines) + "\n"


def commands(role: Path) -> list[str]:
    """tests/control/test_role_commands.py compares each meta/commands.txt with the code."""
    listed = role / "meta/commands.txt"
    if not listed.exists():
        return []
    more = {"filesystem": recipe_commands(), "fio": fio.COMMAND}.get(role.name, "")
    how = "`-v` prints each command that ran, and `--check` the main ones that would. " * (role.name != "fio")
    return [
        f"## Commands\n\n{how}Words in capitals stand for values.\n\n```sh\n{listed.read_text()}{more}```\n"
    ]


def readme(role: Path) -> str:
    entries = specs(role)
    main = entries.pop("main")
    if "examples" not in main:
        sys.exit(f"roles/{role.name}/meta/argument_specs.yml needs a playbook as `examples` under `main`.")
    parts = [section(f"# fsrig.testbed.{role.name}", main), *commands(role)]
    parts += [f"## Example\n\n```yaml\n{main['examples']}```\n"]
    parts += [section(f"## `tasks_from: {name}`", spec) for name, spec in entries.items()]
    return "\n".join([*parts, FOOT])


def main() -> None:
    names = FIRST + sorted({role.name for role in (ROOT / "roles").iterdir()} - set(FIRST))
    roles = [ROOT / "roles" / name for name in names]
    sections = [section(f"## {role.name}", specs(role)["main"]) for role in roles]
    pages = {PAGE: "\n".join([HEAD, *sections]), **{role / "README.md": readme(role) for role in roles}}
    pages[ROOT / "docs/tools.md"] = tools.page()
    stale = [path for path, page in pages.items() if not path.exists() or path.read_text() != page]
    for path in stale:
        if sys.argv[1:] == ["--check"]:
            sys.exit(f"{path.relative_to(ROOT)} is out of date. Run: make docs")
        path.write_text(pages[path])


if __name__ == "__main__":
    main()
