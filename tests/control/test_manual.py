"""Every command and study in the README, the tutorial and the how-to pages.

A command that needs no host is run. One that needs a host is parsed by its real parser, its variables are
validated, and its study is planned. tests/playbooks/test_readme.py also runs the README and the tutorial.
"""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible.cli.playbook import PlaybookCLI
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.parsing.splitter import parse_kv
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.inventory import parse
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli import main as cli
from ansible_collections.fsrig.testbed.plugins.plugin_utils.discovery import inventory
from ansible_collections.fsrig.testbed.plugins.plugin_utils.discovery.host import Host
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study

from tests.support import manual
from tests.support.manual import ROOT
from tests.support.synthetic import make_run

PAGES = [ROOT / "README.md", ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/how-to/*.md"))]
EXAMPLES = [page for page in sorted(ROOT.glob("docs/reference/*.md")) if manual.blocks(page, "yaml")]
OPTIONS = {
    name: {key: option[key] for key in ("type", "elements", "choices") if key in option}
    for path in ROOT.glob("roles/*/meta/argument_specs.yml")
    for entry in yaml.safe_load(path.read_text())["argument_specs"].values()
    for name, option in entry.get("options", {}).items()
}
# The bench variables that `fsrig plan` takes as options.
PLANNED = ("scale", "only", "rounds", "budget", "monitors", "noise")
INVENTORIES = ("lab", "server.yml", "discovered.yml", "HOST,")
# The shell's own commands, which have nothing of fsrig's in them.
SHELL = ("cd", ".", "export", "$EDITOR")
# test_readme.py runs these.
INSTALL = ("python3 -m venv venv", "pip install ./fsrig")


def commands(text):
    """The words of each command in a shell script, without redirections."""
    for line in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"\$\([^)]*\)", "VALUE", line)
        words = shlex.shlex(line, posix=True, punctuation_chars="|&")
        words.whitespace_split = True
        for command in re.split(r" (?:'&&'|'\|\|?') ?", shlex.join(words)):
            if command:
                yield shlex.split(command.partition(" '>")[0])


def shown(page):
    """Shell blocks, and fsrig's commands in any other code, such as a crontab."""
    text = page.read_text()
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text):
        if language != "sh":
            calls = re.findall(r"(?<![\w.-])(?:fsrig|ansible-playbook) .*", block.replace("\\\n", " "))
            block = "\n".join(calls)
        yield from commands(block)
    assert not re.search(r"(?m)^ {4}(fsrig|ansible-playbook) ", re.sub(r"(?ms)^```.*?^```", "", text))


def fsrig(*arguments):
    # The other codes are results, such as a regression in the generated samples.
    assert cli.main(list(map(str, arguments))) in (0, 1, 125), arguments


def make_runs(words):
    """Generate each run that the words name, and return the words with wildcards expanded."""
    expanded = []
    for word in words:
        is_run = word.startswith("results/")
        expanded += [word.replace("*", str(it)) for it in range(5)] if is_run and "*" in word else [word]
    # The deepest first, so that a folder of runs is not taken for a run.
    for path in sorted(map(Path, expanded), key=lambda path: -len(path.parts)):
        if Path("results") in path.parents and not path.suffix and not path.exists():
            number = len(list(Path("results").rglob("run.json")))
            created = f"2025-01-{number + 1:02}T00:00:00+0000"
            make_run(path, load_study("study.yml"), rounds=3, id=str(number), seed=number, created=created)
    return expanded


def check_variables(variables):
    own = {name: value for name, value in variables.items() if not name.startswith("ansible_")}
    assert ArgumentSpecValidator(OPTIONS).validate(own).error_messages == []
    parse(own.get("storage_targets"))


def extra_variables(given):
    found = {}
    for text in given:
        found |= yaml.safe_load(text) if text.startswith("{") else parse_kv(text)
    check_variables(found)
    return found


def check_playbook(words):
    playbook = PlaybookCLI(words)
    playbook.init_parser()
    arguments = playbook.parser.parse_args(words[1:])
    (name,) = arguments.args
    path = ROOT / re.sub(r"^fsrig\.testbed\.(\w+)$", r"playbooks/\1.yml", name)
    assert path.is_file()
    assert all(it in INVENTORIES or Path(it).exists() or (ROOT / it).exists() for it in arguments.inventory)
    variables = extra_variables(arguments.extra_vars or [])
    if path.name == "bench.yml":
        # The clone's `lab` runs the default study, and that of `fsrig init` runs study.yml.
        default = "study.yml" if arguments.inventory == ["lab"] and name != "bench.yml" else "pmem-fio"
        (study,) = make_runs([variables.get("bench_study", default)])
        given = [f"--{key}={variables[f'bench_{key}']}" for key in PLANNED if f"bench_{key}" in variables]
        fsrig("plan", study, *given)


def check_bisect(arguments):
    extra_variables(arguments.extra_vars)
    study = load_study(arguments.study, arguments.scale or "quick", arguments.only)
    assert arguments.claim in study.claims or any(
        arguments.metric in workload.metrics for workload in study.workloads.values()
    )
    return 0


def check(words):
    if words[0] == "fsrig":
        fsrig(*make_runs(words[1:]))
    elif words[0] == "ansible-playbook":
        check_playbook(words)
    elif words[0] == "make":
        assert re.search(rf"(?m)^{words[1]}:", (ROOT / "Makefile").read_text())
    else:
        assert words[0] in SHELL or shlex.join(words) in INSTALL, "Teach this test to check the command."


def check_yaml(text):
    """A block whose first line is `# NAME.yml` is saved under that name."""
    typed, named = yaml.safe_load(text), re.match(r"# (\S+\.yml)\n", text)
    path = Path(named[1] if named else "unnamed.yml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if isinstance(typed, list):
        for play in typed:
            check_variables(play.get("vars", {}))
    elif "workloads" in typed:
        fsrig("plan", path)
    elif "storage_targets" in typed:
        check_variables(typed)
    elif "all" in typed:
        for variables in (typed["all"].get("vars", {}), *typed["all"]["hosts"].values()):
            check_variables(variables or {})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A reader's folder after the tutorial, with a discovered server, and a kernel tree beside it."""
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-C", tmp_path / "linux"]
    (tmp_path / "linux").mkdir()
    for step in ("init -q", "commit -q --allow-empty -m base", "tag v6.1"):
        subprocess.run([*git, *step.split()], check=True)
    (tmp_path / "reader/results").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "reader")
    Path("study.yml").write_text(manual.blocks("docs/tutorial.md", "yaml")[0])
    Path("job.fio").write_text(manual.blocks("README.md", "ini")[0])
    shutil.copy(ROOT / "studies/patches/dax-pmd-prompt.patch", "fix.patch")

    cpus = [{"cpu": it, "core": it, "socket": 0, "node": 0} for it in range(28)]
    region = {"name": "region0", "state": "free", "what": "pmem", "detail": "", "caution": "", "dax": True}
    region |= {"size": 1488 << 30, "socket": 0, "numa_node": 0}
    region["target"] = {"name": "socket0", "kind": "pmem", "socket": 0}
    host = Host("server", {"memory": 192 << 30, "cpu": {"cpus": cpus}}, {"storage": [region]}, {})
    Path("server.yml").write_text(inventory.render([host]).replace("# - {name: socket0", "- {name: socket0"))
    monkeypatch.setattr(cli.bisect, "run", check_bisect)


def plan_a_part(arguments, plan=cli.plan.run):
    """Each plan of all 900 published points takes seconds, so `make test` plans one block size's reads."""
    if (arguments.study, arguments.scale, arguments.only) == ("pmem-fio", "published", None):
        arguments.only = "bs=4k;rw=randread"
    return plan(arguments)


@pytest.mark.slow
@pytest.mark.parametrize("extent", ["part", pytest.param("whole", marks=pytest.mark.long)])
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_studies_and_commands_work(folder, page, extent, monkeypatch):
    if extent == "part":
        monkeypatch.setattr(cli.plan, "run", plan_a_part)
    for text in manual.blocks(page, "yaml"):
        check_yaml(text)
    found = list(shown(page))
    assert found
    make_runs([word for words in found for word in words])
    for words in found:
        print("$", shlex.join(words))
        check(words)


@pytest.mark.parametrize(
    "command",
    [
        "fsrig plan no-such-study",
        "fsrig plan study.yml --no-such-option",
        "fsrig bisect study.yml --metric none -i server.yml --tree ../linux --good a --bad b",
        "ansible-playbook fsrig.testbed.none -i lab",
        "ansible-playbook fsrig.testbed.bench -i lab -e bench_budjet=1h",
        "ansible-playbook fsrig.testbed.bench -i lab -e bench_noise=btrfs",
        "make no-such-target",
        "curl example.org",
    ],
)
def test_a_wrong_command_is_found(folder, command):
    with pytest.raises((AssertionError, SystemExit)):
        check(shlex.split(command))


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.name)
def test_the_references_examples_work(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    Path("pmem.fio").write_text("[job]\nrw=${RW}\nbs=${BLOCKSIZE}\nnumjobs=${THREADS}\nsize=1m\n")
    for text in manual.blocks(page, "yaml"):
        check_yaml("filesystems: [xfs]\n" * text.startswith("workloads:") + text)
