"""Each comparison of two commits is an ordinary run, which the playbook measures, extends and resumes."""

import itertools
import os
import re
import subprocess
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from ...module_utils.errors import FsrigError
from ...module_utils.files import read_text, write_json
from ..analysis.findings import Place, places_of
from ..plan import order
from ..runs.run import Run
from ..study.model import Kernel, Study
from .search import Rounds
from .subject import Subject, TargetPoint

PLAYBOOK = Path(__file__).resolve().parents[3] / "playbooks/bench.yml"
_SHOWN = 15


def short(commit: str) -> str:
    return commit[:12]


def _environment() -> dict[str, str]:
    """Ansible starts only in a UTF-8 locale."""
    return {**os.environ, "LC_ALL": "C.UTF-8"}


def require_one_host(arguments: Sequence[str]) -> None:
    argv = [_program("ansible"), "all", "--list-hosts", *arguments]
    listed = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", env=_environment(), check=False
    )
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

    def __call__(self, earlier: str, later: str, point: Hashable | None, rounds: int) -> Rounds:
        spot = cast(TargetPoint | None, point)
        path = self.path(earlier, later, spot)
        if not _has(path, rounds):
            kernels = {
                short(it): self.kernel.model_copy(update={"ref": it, "identity": it})
                for it in (earlier, later)
            }
            self._play(path, self.subject.trial(kernels, spot), rounds, may_fail=spot is not None)
        places = self.places(earlier, later, spot)
        for reason in (reason for place in places for reason in place.corrected.values()):
            raise FsrigError(
                f"fsrig has since corrected what {path} measured, in {reason} Choose another --folder."
            )
        return self.subject.rounds(places, spot)

    def path(self, earlier: str, later: str, spot: TargetPoint | None) -> Path:
        return self.folder / "runs" / (f"{short(earlier)}-{short(later)}" if spot else "ends")

    def places(self, earlier: str, later: str, spot: TargetPoint | None) -> list[Place]:
        """With their secrets, since a point is measured again by its values."""
        return places_of(Run.open(self.path(earlier, later, spot)).with_secrets())

    def boots(self) -> int:
        hosts = (
            it for run in self.folder.glob("runs/*/run.json") for it in Run.open(run.parent).hosts.values()
        )
        return sum(len({block.boot_id for block in host.blocks if block.mounted}) for host in hosts)

    def _play(self, path: Path, study: Study, rounds: int, may_fail: bool) -> None:
        inputs = self.folder / "inputs" / path.name
        write_json(inputs / "study.json", study.model_dump(mode="json"))
        paths = {"study": inputs / "study.json", "results": path.parent}
        variables = {
            **{name: {"__ansible_unsafe": str(it)} for name, it in paths.items()},
            **dict.fromkeys(("only", "budget", "noise", "monitors", "pool"), ""),
            **{"run": path.name, "scale": self.scale, "rounds": rounds, "seed": _seed(study)},
            "unbuilt": "skip" if may_fail else "stop",
        }
        write_json(inputs / "variables.json", {f"bench_{name}": it for name, it in variables.items()})
        log = inputs / "playbook.log"
        argv = [
            _program("ansible-playbook"),
            str(PLAYBOOK),
            *self.arguments,
            "-e",
            f"@{inputs}/variables.json",
        ]
        with log.open("ab") as stream:
            # Its exit code cannot tell a kernel that failed from a run that was cut short.
            subprocess.run(
                argv, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, env=_environment(), check=False
            )
        if not _has(path, rounds):
            said = "\n".join(read_text(log).splitlines()[-_SHOWN:])
            raise FsrigError(
                f"The playbook stopped, and {log} ends with:\n{said}\n"
                "To go on, mend that and give the same `fsrig bisect` again. --skip passes over a commit."
            )


def _has(path: Path, rounds: int) -> bool:
    """Whether all rounds up to this one have been taken."""
    if not (path / "run.json").exists():
        return False
    hosts = Run.open(path).hosts.values()
    return any(
        it.plan["asked_rounds"] > rounds or (it.plan["asked_rounds"] == rounds and it.finished)
        for it in hosts
    )


def _seed(study: Study) -> int:
    """A seed with which the run begins and ends on the earlier commit. That saves a reboot at each step."""
    (axis,) = study.costly_axes
    return next(seed for seed in itertools.count() if order.turns(axis, seed, 1) == list(axis.values))


def _program(name: str) -> str:
    """The path of a program that was installed with fsrig, even if its environment is not activated."""
    beside = Path(sys.executable).with_name(name)
    return str(beside) if beside.exists() else name
