"""Each role's meta/commands.txt, which its README shows, agrees with the commands in its code."""

import ast
import re
from fnmatch import fnmatchcase

import pytest

from tests.support.native import ROOT

CODE = ROOT / "plugins/module_utils"
FILES = {
    "storage": [
        "linux/md.py",
        *(f"targets/{it}.py" for it in ("base", "loop", "raid", "ramdisk", "brd", "null_blk")),
    ],
    "ndctl": ["targets/pmem/erase.py", "targets/pmem/fsdax.py"],
    "cxl": ["targets/cxl/regions.py"],
    "ipmctl": ["targets/pmem/erase.py", "targets/pmem/ipmctl.py", "targets/pmem/layouts.py"],
    "kernel": ["boot/loader.py", "boot/once.py", "boot/staging.py", "boot/kernel.py"],
}


def as_glob(node):
    """A word of a command, with * for whatever is not written out."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(as_glob, node.values))
    return node.value if isinstance(node, ast.Constant) else "*"


def in_code(file):
    """The lists that are given to `change` or `note`, or returned by a function named *_command."""
    found = []
    for node in ast.walk(ast.parse((CODE / file).read_text())):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("change", "note"):
            found.append(node.args[0])
        elif isinstance(node, ast.FunctionDef) and node.name.endswith("_command"):
            found.append(node.body[-1].value)
    lists = [node.elts for node in found if isinstance(node, ast.List)]
    return {re.sub(r" ?\* ?", "*", " ".join(map(as_glob, words))) for words in lists}


@pytest.mark.parametrize("role", FILES)
def test_the_listed_commands_are_those_of_the_code(role):
    lines = (ROOT / f"roles/{role}/meta/commands.txt").read_text().splitlines()
    listed = [line for line in lines if line and not line.startswith("#")]
    globs = {glob for file in FILES[role] for glob in in_code(file)}
    assert [glob for glob in globs if not any(fnmatchcase(line, glob) for line in listed)] == []
    assert [line for line in listed if not any(fnmatchcase(line, glob) for glob in globs)] == []
    # Also the options that the code puts together elsewhere.
    source = "".join((CODE / file).read_text() for file in FILES[role])
    options = {option for line in listed for option in re.findall(r" (-[\w-]+)", line)}
    assert [option for option in options if f'"{option}' not in source] == []
