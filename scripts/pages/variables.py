"""The page of variables, from the roles' argument specs."""

import json
from typing import Any

from . import ROOT, joined, line, table
from .roles import specs

FIRST = ["bench", "storage", "fsrig"]
HEAD = """# Variables

Set these in the inventory or with `-e`. Ansible splits `-e key=value` at spaces, so quote such a value twice:
`-e "kernel_args='quiet nosmt'"`. Ansible also expands `{{ }}`, except in `-e "{name: !unsafe 'value'}"`.
`make docs` writes this page from the roles' argument specs.
"""


def row(name: str, option: dict[str, Any]) -> tuple[str, str]:
    meaning = line(option["description"])
    unnamed = [f"`{it}`" for it in option.get("choices", []) if f"`{it}`" not in meaning]
    if unnamed:
        meaning += f" One of {', '.join(f'`{it}`' for it in option['choices'])}."
    default = option.get("default")
    if default not in (None, "", [], {}):
        meaning += f" Default: `{default if isinstance(default, str) else json.dumps(default)}`."
    return f"`{name}`", meaning


def page() -> str:
    parts, listed = [HEAD], set()
    for role in FIRST + sorted({it.name for it in (ROOT / "roles").iterdir()} - set(FIRST)):
        entries = specs(ROOT / "roles" / role)
        rows = []
        # Several roles take the targets and the tokens. The first one describes them.
        for spec in (entries.pop("main"), *entries.values()):
            rows += [row(name, it) for name, it in spec.get("options", {}).items() if name not in listed]
            listed |= set(spec.get("options", {}))
        parts += [f"## {role}", table(["Variable", "Meaning"], rows)] if rows else []
    return joined(*parts)
