"""The kernel functions in which a sample's processes spend their time, and the call paths that lead there."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
from pathlib import Path

from ..errors import FsrigError
from ..files import read_text
from ..linux import processes
from ..process import environment, run
from ..records import Details
from ..sample.context import Context
from ..tools.base import Metric, Needs, SampleError, Skipped
from .base import Monitor
from .profile import Profile, Stacks

# Samples a second from each CPU, of the sample and of the whole host; odd, so as not to beat with the tick.
_OWN, _HOST = 997, 199
# More CPUs than this share as many samples, which keeps perf's file small.
_CPUS = 8


def _family() -> list[int]:
    """The runner, whose new children perf follows, and the servers that it has started already."""
    living = [each for each in processes.every() if each.state != "Z"]
    family = [os.getpid()]
    for member in family:
        family += [each.pid for each in living if each.parent == member]
    return family


def find_perf(usr: Path = Path("/usr")) -> str:
    """On Ubuntu and Debian 11, `perf` is a script that refuses any kernel without a perf of its own."""
    builds = [*usr.glob("lib/linux-tools/*/perf"), *usr.glob("bin/perf_[0-9]*")]
    builds.sort(key=lambda path: [int(number) for number in re.findall(r"\d+", str(path))], reverse=True)
    for program in ["perf", *map(str, builds)]:
        with contextlib.suppress(FsrigError):
            run([program, "--version"])
            return program
    raise Skipped("perf is not installed.")


class _Recorder:
    """A `perf record` process. The constructor returns once perf is recording."""

    def __init__(self, perf: str, data: Path, frequency: int, cpus: int, what: list[str]) -> None:
        self.data, self._log = data, data.with_suffix(".log")
        self.frequency = min(frequency, frequency * _CPUS // cpus | 1)
        command = [perf, "record", "--no-buildid", "--no-buildid-cache", f"--freq={self.frequency}"]
        command += ["-g", "--kernel-callchains", f"--output={data}", *what]
        # perf starts cat once it is recording and ends with it, so an echo says that it is ready.
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "--", "cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env=environment(),
            )
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(b"\n")
        if self.process.stdout.read(1) != b"\n":
            self.process.communicate()
            raise self._failure()

    def stop(self) -> None:
        self.process.communicate()
        if self.process.returncode:
            raise self._failure()

    def _failure(self) -> SampleError:
        return SampleError(f"perf could not record: {read_text(self._log)[:400]}")


class Perf(Monitor):
    """Kernel threads are in the call paths, but not in the shares. Without a cycle counter, perf cannot see
    code that runs with interrupts off.
    """

    name = "perf"
    metrics = {"spin_lock_share": Metric("%", "lower"), "kernel_share": Metric("%")}
    needs = Needs(packages=frozenset({"perf"}))

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._profile, self._stacks = Profile(), Stacks()
        self._perf = ""
        self._recorders: list[_Recorder] = []

    def start(self) -> None:
        context, self._perf = self.context, self._perf or find_perf()
        # With no event named, perf counts cycles, or falls back to cpu-clock where there are no counters.
        own = [f"--pid={','.join(map(str, _family()))}"]
        # To follow each kernel thread would take a descriptor for each on each CPU.
        host, cpus = ["--all-cpus", "--event=cpu-clock:kI"], len(context.host["cpu"]["cpus"])
        self._recorders = [_Recorder(self._perf, context.temp / "host.data", _HOST, cpus, host)]
        self._recorders += [_Recorder(self._perf, context.temp / "perf.data", _OWN, len(context.cpus), own)]

    def stop(self) -> None:
        host, own = self._recorders
        own.stop()
        host.stop()
        report = [self._perf, "report", "--stdio", "--no-children"]
        flat = [f"--input={own.data}", "-g", "none", "--sort=sym", "--fields=period,sample,sym", "-t", ";"]
        self._profile.add(self.context.run([*report, *flat]).stdout)
        paths = [*report, "--sort=comm", "--fields=sample,comm", "-g", "folded,0,caller,count"]
        self._stacks.add_own(run([*paths, f"--input={own.data}"]).stdout, own.frequency)
        self._stacks.add_kernel_threads(run([*paths, f"--input={host.data}"]).stdout, host.frequency)
        own.data.unlink()
        host.data.unlink()

    def result(self) -> tuple[dict[str, float], dict[str, object]]:
        return self._profile.summary()

    def details(self) -> Details:
        return {"stacks": self._stacks.shares()}

    def close(self) -> None:
        for recorder in self._recorders:
            if recorder.process.returncode is None:
                recorder.process.communicate()
