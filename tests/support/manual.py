"""The code blocks of the manual's pages."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def own_playbook():
    (text,) = (it for it in blocks("docs/how-to/extending.md", "yaml") if it.startswith("- hosts:"))
    return text


def automation_file(name):
    """The block whose first line is a comment with this name."""
    (text,) = (it for it in blocks("docs/how-to/automation.md", r"\w+") if it.startswith(f"# {name}\n"))
    return text
