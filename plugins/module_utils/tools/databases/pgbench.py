"""pgbench: load its tables, then a fixed number of TPC-B-like transactions from each client."""

from __future__ import annotations

import re

from ...records import WorkloadRecord
from ...units import GIB, MIB
from ..base import Estimate, Metric, Needs, SampleError, Setting, Settings, Values
from ..cached import flag_in_memory
from .servers import DatabaseTool, PostgreSQL

_PER_SCALE = 16 * MIB


def parse(output: str) -> float:
    """Transactions per second, not counting the time to connect. Every transaction must have ended."""
    done = re.search(r"^number of transactions actually processed: (\d+)/(\d+)$", output, re.MULTILINE)
    rate = re.search(r"^tps = ([\d.]+) \((?:without initial|excluding) conn.*\)$", output, re.MULTILINE)
    if done and done[1] != done[2]:
        raise SampleError(f"pgbench ended after {done[1]} of {done[2]} transactions.")
    if not done or not rate:
        raise SampleError(f"pgbench printed no result: {output.strip()[-300:]}")
    return float(rate[1])


class Pgbench(DatabaseTool):
    """`transactions` is for each client. The server and `buffers` are as in `sysbench-oltp`.

    pgbench gets a thread for each client, up to the number of CPUs, and skips its vacuum of the new tables.
    """

    name = "pgbench"
    does = "loads PostgreSQL tables, then runs TPC-B-like transactions"
    metrics = {"init_time": Metric("s", "lower"), "transaction_rate": Metric("tx/s", "higher")}
    requires = Needs(packages=frozenset({"postgresql"}))
    operation = "a transaction"
    settings = {
        "scale": Setting("int", 10),
        "clients": Setting("int", 1),
        "transactions": Setting("int", 1000),
        "buffers": Setting("size"),
    }
    server: PostgreSQL

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        counts = ("scale", "clients", "transactions")
        return [f"{name} must be at least 1." for name in counts if settings[name] < 1]

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        tables = settings["scale"] * _PER_SCALE
        # The log, and the files in which the index is sorted.
        return Estimate(space=128 * MIB + tables + min(tables, 2 * GIB) + tables // 4)

    def prepare(self) -> None:
        self.server = PostgreSQL(self.context, self.context.settings["clients"])
        self.server.start()

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        with context.timed("init_time"):
            init = context.run(self.server.client("pgbench", "-i", "-q", "-s", settings["scale"]))
        context.sync()
        load = ["-c", settings["clients"], "-j", min(settings["clients"], len(context.cpus))]
        with context.timed("transaction_rate") as window:
            result = context.run(self.server.client("pgbench", "-n", *load, "-t", settings["transactions"]))
        rate = parse(result.stdout)
        context.proof["database"]["size"] = size = self.server.size()
        lookups = settings["clients"] * settings["transactions"]
        window.reported = {"operations": lookups}
        flag_in_memory(context, window, size=size, lookups=lookups)
        return {"init_time": init.seconds, "transaction_rate": rate}
