"""pgbench: load its tables, then run TPC-B-like or read-only transactions from each client."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass

from ...errors import FsrigError
from ...records import WorkloadRecord
from ...units import GIB, MIB, parse_size
from .. import course
from ..base import Estimate, Invalid, Metric, Needs, NoIntervals, SampleError, Setting, Settings, Values
from ..cached import flag_in_memory
from .servers import PG_RESERVED, PG_SETTING, DatabaseTool, PostgreSQL

_PER_SCALE = 16 * MIB
_LOG_PER_SECOND = 32 * MIB
_ERROR = r"^.*(client \d+ .*aborted|number of failed transactions: [1-9]).*"


@dataclass(frozen=True)
class Result:
    transactions: int
    rate: float  # without the time to connect
    latency: float
    progress: list[tuple[float, float]]  # the second at which each interval ended, and its rate


def parse(output: str) -> Result:
    """pgbench prints its summary also when clients were aborted."""
    done = re.search(r"^number of transactions actually processed: (\d+)(?:/(\d+))?$", output, re.MULTILINE)
    rate = re.search(r"^tps = ([\d.]+) \((?:without initial|excluding) conn.*\)$", output, re.MULTILINE)
    latency = re.search(r"^latency average = ([\d.]+) ms", output, re.MULTILINE)
    if done and done[2] and done[1] != done[2]:
        raise SampleError(f"pgbench ended after {done[1]} of {done[2]} transactions.")
    if error := re.search(_ERROR, output, re.MULTILINE):
        raise SampleError(f"pgbench met an error: {error[0]}")
    if done and not int(done[1]):
        raise Invalid("No transaction of pgbench ended. Lengthen runtime.")
    if not done or not rate or not latency:
        raise SampleError(f"pgbench printed no result: {output.strip()[-300:]}")
    lines = re.findall(r"^progress: ([\d.]+) s, ([\d.]+) tps, ", output, re.MULTILINE)
    progress = [(float(end), float(tps)) for end, tps in lines]
    return Result(int(done[1]), float(rate[1]), float(latency[1]) / 1e3, progress)


def rates_by_second(progress: list[tuple[float, float]], runtime: float) -> list[float]:
    """Leaves out the seconds in which clients connect and leave. A late line covers several seconds."""
    rates: list[float] = []
    for end, rate in progress:
        rates += [rate] * (round(end) - len(rates))
    return rates[1 : int(runtime) - 1]


def _log_limit(settings: Settings) -> int:
    """max_wal_size is a soft limit, so allow twice that. A bare number is in MiB."""
    text = str(settings.get("pg_max_wal_size", "1GB"))
    with contextlib.suppress(FsrigError):
        return 2 * parse_size(f"{text}m" if text.isdigit() else text)
    return 2 * GIB


class Pgbench(DatabaseTool):
    """Each client runs `transactions`, or for `runtime` if that is given. `read_only` is pgbench's -S, and
    `protocol` its -M. It gets a thread for each client, up to the number of CPUs, unless you give `threads`.
    It skips its vacuum of the new tables. The `throughput_` metrics need a `runtime`.

    The server and `buffers` are as in `sysbench-oltp`. A setting `pg_NAME` sets the server's NAME, as in
    `pg_max_wal_size: 64GB`. `checksums` is for data pages, and `checkpoint` makes one after the load.
    """

    name = "pgbench"
    metrics = {
        "init_time": Metric("s", "lower"),
        "transaction_rate": Metric("tx/s", "higher"),
        "latency_mean": Metric("s", "lower"),
    }
    requires = Needs(packages=frozenset({"postgresql"}))
    operation = "a transaction"
    has_intervals = True
    settings = {
        "scale": Setting("int", 10),
        "clients": Setting("int", 1),
        "transactions": Setting("int", 1000),
        "threads": Setting("int"),
        "runtime": Setting("time"),
        "buffers": Setting("size"),
        "protocol": Setting("word", None, ("simple", "extended", "prepared")),
        **dict.fromkeys(("read_only", "checksums", "checkpoint"), Setting("bool")),
    }
    server: PostgreSQL

    @classmethod
    def setting(cls, workload: WorkloadRecord, name: str) -> Setting | None:
        return Setting("word") if PG_SETTING.fullmatch(name) else None

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        counts = ("scale", "clients", "transactions", "threads")
        problems = [f"{name} must be at least 1." for name in counts if settings.get(name, 1) < 1]
        if settings.get("runtime", 1) < 1 or settings.get("runtime", 1) % 1:
            problems.append("runtime must be whole seconds, at least 1.")
        typed = [*workload.get("options", {}), *workload.get("matrix", {})]
        if "runtime" in settings and "transactions" in typed:
            problems.append("transactions and runtime both say when pgbench stops. Keep one of them.")
        if "buffers" in settings and "pg_shared_buffers" in settings:
            problems.append("pg_shared_buffers and buffers are the same setting. Keep one of them.")
        return problems + [
            f"{name} cannot be set, because fsrig needs it to run a private server on the target."
            for name in settings
            if (found := PG_SETTING.fullmatch(name)) and PG_RESERVED.fullmatch(found[1])
        ]

    @classmethod
    def describe(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        kind = "read-only" if settings.get("read_only") else "TPC-B-like"
        return [f"loads PostgreSQL tables, then runs {kind} transactions"]

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        tables, runtime = settings["scale"] * _PER_SCALE, settings.get("runtime", 0)
        logged = tables + (0 if settings.get("read_only") else int(runtime) * _LOG_PER_SECOND)
        # The last part is for the files in which the index is sorted.
        space = 128 * MIB + tables + min(logged, _log_limit(settings)) + tables // 4
        return Estimate(space=space, stated_seconds=runtime)

    def prepare(self) -> None:
        self.server = PostgreSQL(self.context, self.context.settings["clients"])
        self.server.start()

    def _arguments(self) -> list[object]:
        settings = self.context.settings
        threads = settings.get("threads") or min(settings["clients"], len(self.context.cpus))
        argv: list[object] = ["-n", "-c", settings["clients"], "-j", threads]
        argv += ["-S"] if settings.get("read_only") else []
        argv += ["-M", settings["protocol"]] if "protocol" in settings else []
        if "runtime" not in settings:
            return [*argv, "-t", settings["transactions"]]
        return [*argv, "-T", int(settings["runtime"]), "-P", 1]

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        with context.timed("init_time"):
            init = context.run(self.server.client("pgbench", "-i", "-q", "-s", settings["scale"]))
        if settings.get("checkpoint"):
            self.server.checkpoint()
        context.sync()
        with context.timed("transaction_rate", "latency_mean") as window:
            ran = context.run(self.server.client("pgbench", *self._arguments()))
        self._result = result = parse(ran.stdout + ran.stderr)
        context.proof["database"]["size"] = size = self.server.size()
        window.reported = {"operations": result.transactions}
        flag_in_memory(context, window, size=size, lookups=result.transactions)
        # It prints whole microseconds, and below ten of them that is off by over 5%.
        latency = result.latency if result.latency >= 1e-5 else None
        return {"init_time": init.seconds, "transaction_rate": result.rate, "latency_mean": latency}

    def intervals(self) -> list[float]:
        if "runtime" not in self.context.settings:
            raise NoIntervals(course.TOO_SHORT)
        return rates_by_second(self._result.progress, self.context.settings["runtime"])
