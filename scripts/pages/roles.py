"""Each role's README, from its argument specs and its list of commands."""

import shlex
import sys
from pathlib import Path
from typing import Any

import yaml
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems import recipes
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems.tmpfs import Tmpfs
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds import fio
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import named_recipes

from . import ROOT, joined, line


def specs(role: Path) -> dict[str, dict[str, Any]]:
    return dict(yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"])


def summary(spec: dict[str, Any]) -> str:
    return f"{spec['short_description']}. {line(spec.get('description', ''))}"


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


def commands(role: Path) -> str:
    """tests/control/test_role_commands.py compares each meta/commands.txt with the code."""
    listed = role / "meta/commands.txt"
    if not listed.exists():
        return ""
    more = {"filesystem": recipe_commands(), "fio": fio.COMMAND}.get(role.name, "")
    how = "`-v` prints each command that ran, and `--check` the main ones that would. " * (role.name != "fio")
    return f"## Commands\n\n{how}Words in capitals stand for values.\n\n```sh\n{listed.read_text()}{more}```"


def readme(role: Path) -> str:
    entries = specs(role)
    main = entries.pop("main")
    if "examples" not in main:
        sys.exit(f"roles/{role.name}/meta/argument_specs.yml needs a playbook as `examples` under `main`.")
    names = ", ".join(f"`{name}`" for name in main.get("options", {}))
    return joined(
        f"# fsrig.testbed.{role.name}",
        summary(main),
        f"[Variables](../../docs/reference/variables.md) describes {names}." * bool(names),
        commands(role),
        f"## Example\n\n```yaml\n{main['examples']}```",
        *(f"## `tasks_from: {name}`\n\n{summary(spec)}" for name, spec in entries.items()),
        "`make docs` writes this page from `meta/` and `defaults/`.",
    )


def pages() -> dict[str, str]:
    return {f"roles/{role.name}/README.md": readme(role) for role in (ROOT / "roles").iterdir()}
