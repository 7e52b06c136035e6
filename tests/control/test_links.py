"""Every link between pages, and every mention of a page in the code, leads somewhere."""

import re
import subprocess

from tests.support.manual import ROOT

FILES = [
    ROOT / name
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    if not name.startswith("tests/data/") and (ROOT / name).is_file()
]
PAGES = [path for path in FILES if path.suffix == ".md"]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def exists(path, anchor):
    """Anchors are made from headings as GitHub makes them."""
    if not anchor or not path.exists():
        return path.exists()
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return anchor in {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / name).resolve() if name else page, anchor


def test_links_and_their_anchors_exist():
    assert not [(page, link) for page in PAGES for link in links(page) if not exists(*link)]


def test_pages_that_the_code_names_exist():
    named = [
        (path, name, anchor)
        for path in FILES
        for name, anchor in re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", path.read_text(errors="replace"))
    ]
    assert named and not [it for it in named if not exists(ROOT / it[1], it[2])]


def test_the_readme_links_to_every_page():
    linked = {path for path, _ in links(ROOT / "README.md")}
    assert not set((ROOT / "docs").rglob("*.md")) - linked
