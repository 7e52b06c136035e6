"""Each boot of a commit is an ordinary run, which the playbook measures and resumes."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from ...module_utils.errors import FsrigError
from ...module_utils.files import read_text, write_json
from ...module_utils.runner.block import FAILURES
from ..analysis.findings import places_of
from ..runs.kernels import KnownBoot
from ..runs.run import Run
from ..study.model import Kernel, Study
from ..terminal.user_commands import NOTIFY
from .boots import Boot
from .history import short
from .search import ENDS, IMPORTED, Order
from .subject import Subject, TargetPoint

PLAYBOOK = Path(__file__).resolve().parents[3] / "playbooks/bench.yml"
# NUMBER-COMMIT-PURPOSE. Earlier releases compared two commits in each run, and named it `ends` or OLD-COMMIT.
_RUN_NAME = re.compile(r"(\d{3})-[0-9a-f]{12}-(.+)")
# After so many failed samples in a row, a commit between the ends is left.
_MOST_FAILURES = 2
_SHOWN = 15


def require_one_host(arguments: Sequence[str]) -> None:
    listed = _ansible("--list-hosts", *arguments)
    if listed.returncode:
        raise FsrigError(f"Ansible cannot read the inventory: {listed.stderr.strip()}")
    if len(hosts := re.findall(r"(?m)^    (\S.*)", listed.stdout)) != 1:
        advice = f"Choose one of {', '.join(hosts)} with --limit." if hosts else "Check the path after -i."
        raise FsrigError(f"A bisection takes one host, and the inventory has {len(hosts)}. {advice}")


@dataclass
class Trials:
    folder: Path
    subject: Subject
    kernel: Kernel  # the tree, with the patches, config and arguments of every commit
    scale: str
    arguments: Sequence[str]  # for ansible-playbook
    # Of the runs that have been read.
    boots: int = 0
    kexecs: int = 0
    _number: int = 0
    _last: KnownBoot = field(default_factory=KnownBoot)

    def stored(self) -> list[Boot]:
        """The boots of every run that is over, the oldest first. The same order resumes any other run."""
        runs = [Run.open(path.parent) for path in sorted(self.folder.glob("runs/*/run.json"))]
        earlier = [run for run in runs if run.hosts and not _RUN_NAME.fullmatch(run.path.name)]
        own = [run for run in runs if _RUN_NAME.fullmatch(run.path.name) and _is_over(run)]
        earlier.sort(key=lambda run: run.request.created)
        return [boot for run in (*earlier, *own) for boot in self._read(run)]

    def __call__(self, order: Order) -> list[Boot]:
        number = self._number + 1
        path = self.folder / "runs" / f"{number:03}-{short(order.commit)}-{order.purpose}"
        spot = cast(TargetPoint | None, order.point)
        study = self.subject.trial(short(order.commit), self.kernel_for(order.commit, number), spot)
        return self._read(self._play(path, study, order))

    def kernel_for(self, commit: str, number: int) -> Kernel:
        """The number on its command line makes this a new boot, even if the commit is running."""
        arguments = f"{self.kernel.args} fsrig.boot={number}".strip()
        return self.kernel.model_copy(update={"ref": commit, "identity": commit, "args": arguments})

    def notify(self, status: str, verdict: str, text: str) -> bool:
        """Run bench_notify_command, which only Ansible can look up. Returns whether that worked."""
        data = {"status": status, "run": self.folder.name, "folder": str(self.folder), "verdicts": verdict}
        file = self.folder / "inputs/notify.json"
        write_json(file, {"__data": _as_data(data), **_as_data({"__text": text})})
        task = ["-m", "fsrig.testbed.bench_notify", "-a", "data={{ __data }} text={{ __text }}"]
        return not _ansible(*task, *self.arguments, "-e", f"@{file}").returncode

    def _read(self, run: Run) -> list[Boot]:
        # With their secrets, since a point is measured again by its values.
        places = places_of(run.with_secrets())
        for reason in (reason for place in places for reason in place.corrected.values()):
            raise FsrigError(
                f"fsrig has since corrected what {run.path} measured, in {reason} Choose another --folder."
            )
        host, named = places[0].host, _RUN_NAME.fullmatch(run.path.name)
        purpose = named[2] if named else ENDS if run.path.name == ENDS else IMPORTED
        ids = {block.id: block.boot_id for block in host.blocks}
        boot_of = {(it.kernel_name, it.round): (it.kernel_name, ids[it.block]) for it in host.counted}
        logs: dict[tuple[str, str], dict[Hashable, list[float]]] = {
            boot: defaultdict(list) for boot in boot_of.values()
        }
        for place, name in ((place, name) for place in places for name in run.study.kernels):
            for spot, number, log in self.subject.logs(place, name):
                logs[boot_of[name, number]][spot].append(log)
        commits = {name: kernel.identity for name, kernel in run.study.kernels.items()}
        found = [Boot(commits[name], purpose, dict(it), run=run.path) for (name, _), it in logs.items() if it]
        for name in (name for name in commits if all(boot.commit != commits[name] for boot in found)):
            reasons = [it.reason for it in host.samples if it.kernel_name == name and it.status != "ok"]
            # An earlier release may have been interrupted before it came to this commit.
            if reasons or named:
                failure = [*reasons, f"Its samples gave no {self.subject.claims[0].metric}."][0]
                found.append(Boot(commits[name], purpose, {}, failure, run.path))

        self._number = int(named[1]) if named else self._number
        self.boots += len({block.boot_id for block in host.blocks if block.mounted})
        self.kexecs += sum(it.get("kexecs", 0) for it in host.environment.get("kernels", {}).values())
        if any(boot.logs for boot in found):
            planned = KnownBoot(cpus=host.environment["cpu"]["cpus"], memory=host.environment["memory"])
            self._last = planned | self._last | {"boot_id": host.blocks[-1].boot_id}
        return found

    def _play(self, path: Path, study: Study, order: Order) -> Run:
        inputs = self.folder / "inputs" / path.name
        write_json(inputs / "study.json", study.model_dump(mode="json"))
        variables = {
            **_as_data({"study": inputs / "study.json", "results": path.parent}),
            **dict.fromkeys(("only", "budget", "noise", "monitors", "pool"), ""),
            **{"run": path.name, "scale": self.scale, "rounds": order.samples, "seed": 1},
            **({"unbuilt": "skip", "max_failures": _MOST_FAILURES} if order.point else {"unbuilt": "stop"}),
        }
        own = {NOTIFY: "", "__bench_known_boot": self._last}
        write_json(inputs / "variables.json", own | {f"bench_{name}": it for name, it in variables.items()})
        log = inputs / "playbook.log"
        argv = [_program("ansible-playbook"), str(PLAYBOOK), *self.arguments]
        argv += ["-e", f"@{inputs}/variables.json"]
        with log.open("ab") as stream:
            # Its exit code cannot tell a kernel that failed from a run that was cut short.
            subprocess.run(
                argv, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, env=_environment(), check=False
            )
        if (path / "run.json").exists() and _is_over(run := Run.open(path)):
            return run
        said = "\n".join(read_text(log).splitlines()[-_SHOWN:])
        raise FsrigError(
            f"The playbook stopped at {short(order.commit)}, and {log} ends with:\n{said}\n"
            "To go on, mend that and give the same `fsrig bisect` again. --skip passes over a commit."
        )


def _is_over(run: Run) -> bool:
    """Whether it has all its rounds, or was stopped by the failing samples of a commit between the ends."""
    for host in run.hosts.values():
        failures = sum(it.status in FAILURES for it in host.samples[-_MOST_FAILURES:])
        has_failed = failures == _MOST_FAILURES and host.blocks[-1].outcome == "stopped"
        if host.finished or (has_failed and not run.path.name.endswith(ENDS)):
            return True
    return False


def _as_data(values: Mapping[str, object]) -> dict[str, object]:
    """Marked so that Ansible takes none of it for a template."""
    return {name: {"__ansible_unsafe": str(value)} for name, value in values.items()}


def _ansible(*arguments: str) -> subprocess.CompletedProcess[str]:
    argv = [_program("ansible"), "all", *arguments]
    return subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", env=_environment(), check=False
    )


def _environment() -> dict[str, str]:
    """Ansible starts only in a UTF-8 locale."""
    return {**os.environ, "LC_ALL": "C.UTF-8"}


def _program(name: str) -> str:
    """The path of a program that was installed with fsrig, even if its environment is not activated."""
    beside = Path(sys.executable).with_name(name)
    return str(beside) if beside.exists() else name
