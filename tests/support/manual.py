"""The code blocks of the manual's pages."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def own_playbook():
    (text,) = (it for it in blocks("docs/how-to/extending.md", "yaml") if it.startswith("- hosts:"))
    return text
