"""Check a study, and print its samples, hours and space without touching a host."""

import argparse
import json
import textwrap
from collections import Counter

from ...module_utils.errors import FsrigError
from ...module_utils.records import Environment, Target
from ...module_utils.targets import KINDS
from ...module_utils.units import format_size, format_time
from ..builds import programs
from ..builds.kernel import sources
from ..plan import stopping
from ..plan.planner import make_plan
from ..plan.points import in_short, notes_on_steps, operations, warnings
from ..records.model import Plan, PointRecord
from ..runs import opening, rerun
from ..runs.kernels import describe_reboots
from ..study import values, variables, withheld
from ..study.axes import Axis
from ..study.model import Study
from ..study.select import label
from ..verdicts import wording
from .planned_host import PlannedHost


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study", metavar="STUDY", help="a name from `fsrig studies`, a path, or a run to repeat"
    )
    run_options = parser.add_argument_group("the run, as the bench_* variables of the same names give it")
    run_options.add_argument("--scale", help="smoke, quick (the default) or published")
    run_options.add_argument("--only", help="part of the matrix, such as 'bs=4k,8k;workload=writes'")
    run_options.add_argument("--rounds", help="a fixed number of rounds")
    run_options.add_argument("--budget", help="wall time to stay within, such as 8h")
    run_options.add_argument("--monitors", help="monitors for a second pass, such as perf")
    run_options.add_argument("--noise", metavar="FILESYSTEM", help="compare a filesystem with itself")
    run_options.add_argument("--pool", metavar="N", help="the number of hosts that share the rounds")
    host = parser.add_argument_group("the host to assume")
    host.add_argument(
        "-i", "--inventory", metavar="FILE", help="plan for the hosts and targets of this inventory"
    )
    host.add_argument("--cores", help="cores in a target's NUMA node; by default what the study needs, or 8")
    host.add_argument("--size", help="the size of a target; by default 100g, or enough for the study")
    host.add_argument("--memory", help="the host's memory; by default 16g")
    *others, last = KINDS
    host.add_argument(
        "--kind", help=f"the kind of target: {', '.join(others)} or {last}; by default what the study needs"
    )
    host.add_argument("--targets", metavar="N", help="how many such targets the host has")
    host.add_argument("-l", "--limit", metavar="HOST", help="which of the inventory's hosts")
    parser.add_argument(
        "--json", action="store_true", help="print the whole plan, with every point's settings"
    )


def run(args: argparse.Namespace) -> int:
    host = PlannedHost(args)
    asked = vars(args) | host.run_options() | {"pool": bool(args.pool)}
    with rerun.earlier_run(args.study) as earlier:
        request, study = opening.describe(asked, earlier)
    for name, kernel in study.kernels.items():
        with variables.about(f'kernel "{name}"'):
            sources.require_present(kernel)
    programs.require_present(study)
    with variables.about("--pool"):
        if (hosts := values.count(args.pool or "1")) > 4096:
            raise FsrigError("give at most 4096.")
    request.hosts = [f"host{number}" for number in range(hosts)]
    scale = request.scale
    environment, notes = host.environment(study), host.notes
    plan = make_plan(study, request, environment)
    notes += [f"The total time assumes that {hosts} hosts share the rounds."] * (hosts > 1)
    if needed := withheld.needed(study):
        notes.append(withheld.describe(needed))
    plan["notes"] = [*notes, *plan["notes"]]
    if args.json:
        print(json.dumps(plan, indent=1))
    else:
        print(_summary(study, scale, plan, environment, stopping.describe(request, plan)))
    return 0


def _summary(study: Study, scale: str, plan: Plan, environment: Environment, stop: str) -> str:
    target = next(iter(plan["targets"].values()))
    alike = Counter(
        f"{_devices(environment['targets'][name])} of {format_size(each['size'])}, "
        + wording.count(each["cores"], "core")
        for name, each in plan["targets"].items()
    )
    assumed = " and ".join(f"{many} x {what}" for what, many in alike.items())
    unsettled = ", if no claim is decided early" * bool(stop)
    about = "about " * bool(stop and plan["stop"]["seconds"])
    timed = f"{format_time(plan['timed_seconds'])} timed, " if plan["timed_seconds"] else ""
    time = f"{timed}about {format_time(plan['seconds'])} in all{unsettled}"
    if plan["untimed_samples"]:
        time += f"; a guess, with {wording.count(plan['untimed_samples'], 'sample')} of unknown duration"
    reboots = {axis.name: f"; {describe_reboots(plan)}" for axis in study.costly_axes[:1]}
    rows = [
        *(_axis_row(axis, reboots.get(axis.name, "")) for axis in study.axes),
        *(
            ("", f"{name} runs only on {wording.listed(it.kernels)}")
            for name, it in study.filesystems.items()
            if it.kernels and study.kernels
        ),
        *_workload_rows(study, target["points"]),
        *(("" if index else "Operations", text) for index, text in enumerate(operations(study, plan))),
        ("Claims", str(len(study.claims))),
        ("Rounds", f"{about}{plan['rounds']}, in {wording.count(plan['blocks'], 'block')}{unsettled}"),
        ("Samples", f"{plan['samples']:,}"),
        ("Time", time),
        *([("Space", _space(plan))] if any(it.has_files for it in study.filesystems.values()) else []),
        ("Assuming", f"{assumed}, {format_size(target['memory'])} of memory"),
        *([("Stopping", stop)] if stop else []),
        *(("Warning", warning) for warning in warnings(study, plan)),
        *(("Note", note) for note in (*plan["notes"], *notes_on_steps(study))),
    ]
    lines = [
        textwrap.fill(
            text, 100, initial_indent=f"{head:12} ", subsequent_indent=" " * 15, break_on_hyphens=False
        )
        for head, text in rows
    ]
    return "\n".join([f"{study.title} ({scale})", "", *lines])


def _axis_row(axis: Axis, more: str) -> tuple[str, str]:
    program, _, head = axis.plural.rpartition(" ")
    return head.capitalize(), f"{program}: " * bool(program) + ", ".join(axis.values) + more


def _devices(target: Target) -> str:
    many = target.get("count", 1)
    return target["kind"] + f" with {many} devices" * (many > 1)


def _space(plan: Plan) -> str:
    if not plan["space"]:
        return "not known"
    known, unknown = f"{format_size(plan['space'])} on each target", ", ".join(plan["unknown_space"])
    return f"at least {known}; not known for {unknown}" if unknown else known


def _workload_rows(study: Study, points: list[PointRecord]) -> list[tuple[str, str]]:
    rows: list[tuple[str, str]] = []
    for name, workload in study.workloads.items():
        own = [point["point"] for point in points if point["workload"] == name]
        parts = [f"{name} ({workload.tool}): {wording.count(len(own), 'point') if own else 'left out'}"]
        for axis in workload.matrix if own else ():
            found = list(dict.fromkeys(point[axis] for point in own))
            counts = workload.kinds.get(axis, "int") == "int" and all(type(value) is int for value in found)
            labels = (label(workload, axis, value) for value in found)
            parts.append(f"{axis} {in_short(sorted(map(int, found))) if counts else ', '.join(labels)}")
        rows.append(("" if rows else "Workloads", "; ".join(parts)))
    return rows
