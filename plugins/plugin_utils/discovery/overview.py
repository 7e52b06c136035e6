"""What discovery shows of a host: its CPUs and memory, its storage, and the studies that could run."""

import shutil
import textwrap

from ...module_utils.errors import FsrigError
from ...module_utils.targets.discovery import HOLDS
from ...module_utils.units import format_size, format_time
from ..plan.needs import ample_size, study_needs
from ..plan.planner import make_plan
from ..records.model import Request
from ..study.load import load_study, shipped_studies
from ..study.matrix import TargetCapacity
from ..study.model import USUAL_ROUNDS
from ..terminal.screen import one_line
from ..verdicts.wording import count
from .host import Host, environment, key_of, likeliest, size_of


def width() -> int:
    """Off a terminal, lines are left whole for grep."""
    return shutil.get_terminal_size((10_000, 0)).columns - 1


def describe(host: Host, columns: int) -> str:
    facts = host.facts
    cpus = facts["cpu"]["cpus"]
    sockets, cores = {cpu["socket"] for cpu in cpus}, {cpu["core"] for cpu in cpus}
    counts = [count(len(sockets), "socket"), count(len(cores), "core"), count(len(cpus), "thread")]
    nodes = [
        f"node {name}: {count(len(node['cpus']), 'CPU')}, {format_size(node['memory'])}"
        for name, node in facts["numa"].items()
    ]
    machine = [
        ["CPUs", f"{', '.join(counts)}: {facts['cpu']['model']}"],
        ["Memory", format_size(facts["memory"]) + (f" ({'; '.join(nodes)})" if nodes[1:] else "")],
        *(["Modules", line] for line in host.found["modules"] or ["no persistent memory"]),
    ]
    storage = [
        [each["name"], size_of(each), each["state"], f"{each['what']}; {each['detail']}"]
        for each in host.found["storage"]
    ]
    virtual = ", a virtual machine, whose timings say nothing of real devices" * facts["virtual"]
    return "\n".join(
        [
            one_line(f"{host.name}: {facts['os']['name']}, Linux {facts['kernel']}{virtual}"),
            *_table(machine, columns),
            "\nStorage",
            *_table(storage or [["none"]], columns),
            "\nStudies",
            *_table([[name, _outlook(host, name)] for name in shipped_studies()], columns),
        ]
    )


def _table(rows: list[list[str]], columns: int) -> list[str]:
    """The last cell of each row is wrapped."""
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for *cells, last in rows:
        head = "".join(f"  {cell:{size}}" for cell, size in zip(cells, widths, strict=False)) + "  "
        indent = " " * (len(head) if 2 * len(head) < columns else 6)
        lines += textwrap.wrap(
            last,
            columns,
            initial_indent=head,
            subsequent_indent=indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
    return lines


def _outlook(host: Host, name: str) -> str:
    """A study's outlook on the likeliest target, at each scale that gives verdicts."""
    record, said = host.record(), []
    studies = {scale: load_study(name, scale) for scale in ("quick", "published")}
    target = likeliest(record, bool(study_needs(studies["quick"])["dax"]))
    if target is None:
        return "cannot run: it needs persistent memory, or DRAM that emulates it (a memmap target)"
    lacking = {recipe.type for recipe in studies["quick"].filesystems.values()} - {*host.found["filesystems"]}
    found = next((each for entry, each in host.usable if key_of(entry) == key_of(target)), None)
    place = found["name"] if found else "a loop file"
    for scale, study in studies.items():
        rounds = study.rounds or USUAL_ROUNDS
        request = Request(id="", name="", study=name, scale=scale, seed=0, rounds=rounds, hosts=[])
        request.until_decided = not study.rounds
        assumed = environment(record, [{**target, "name": place}])
        if not found:
            least = TargetCapacity.of(place, assumed)
            assumed["targets"][place]["size"] = size = max(least.size, ample_size(study, least))
        try:
            plan = make_plan(study, request, assumed)
        except FsrigError as error:
            said.append(f"not at the {scale} scale: {str(error).split('. ')[0]}")
            break
        room = "" if found else f" and {format_size(size)}"
        about = "up to about" if plan["stop"]["settles"] else "about"
        said.append(f"{scale} takes {about} {format_time(plan['seconds'])}{room}")
    if found and found["state"] == HOLDS:
        place += ", once that is erased"
    said += [f"this kernel has no {', '.join(sorted(lacking))}"] * bool(lacking)
    verdict = "" if said[0].startswith("not") else f"could run on {place}: "
    return verdict + "; ".join(said)
