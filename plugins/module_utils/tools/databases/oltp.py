"""sysbench on a database: load a table, then point selects, then read-write transactions."""

from __future__ import annotations

from ...records import WorkloadRecord
from ...units import GIB, MIB
from .. import sysbench
from ..base import Estimate, Invalid, Metric, Needs, Setting, Settings, Values
from ..cached import flag_in_memory
from .servers import DatabaseTool, MariaDB, PostgreSQL, Server

_SERVERS: dict[str, type[Server]] = {"mariadb": MariaDB, "postgresql": PostgreSQL}
# What sysbench 0.4 called its simple and complex tests.
_TESTS = {"simple": "oltp_point_select", "complex": "oltp_read_write"}


class Oltp(DatabaseTool):
    """`buffers` is InnoDB's buffer pool or PostgreSQL's shared buffers, and `buffered: true` turns off
    InnoDB's direct I/O. `simple_rate` is of `oltp_point_select`, and `complex_rate` of `oltp_read_write`;
    each runs for `runtime`. They pick rows uniformly, unless `rand_type` says otherwise. sysbench's own
    default is `special`, which dwells on a few rows and then measures deadlocks.

    Each sample makes its own server, with its data and temporary files on the target, and stops it however
    the sample ends. The server reads no system configuration, and listens only on a unix socket in a folder
    closed to other users. It runs as `postgres` or `mysql`, or as `nobody` where there is no such account, so
    that user must be able to enter `fsrig_mount_root`.
    """

    name = "sysbench-oltp"
    does = "loads a table, then runs point selects, then read-write transactions"
    metrics = {
        "prepare_time": Metric("s", "lower"),
        "simple_rate": Metric("tx/s", "higher"),
        "complex_rate": Metric("tx/s", "higher"),
    }
    operation = "a transaction of `oltp_read_write`"
    has_intervals = True
    settings = {
        "database": Setting("word", "mariadb", tuple(_SERVERS)),
        "rows": Setting("int", 100000),
        "threads": Setting("int", 1),
        "runtime": Setting("time", 30.0),
        "buffers": Setting("size"),
        "buffered": Setting("bool"),
        "rand_type": Setting("word", None, ("uniform", "special", "gaussian", "pareto")),
    }
    server: Server

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        problems = [f"{name} must be at least 1." for name in ("rows", "threads") if settings[name] < 1]
        if settings["runtime"] < 1 or settings["runtime"] % 1:
            problems.append("runtime must be whole seconds, at least 1.")
        if settings.get("buffered") is False:
            problems.append("buffered can only be turned on. Leave it out for the server's own default.")
        return problems

    @classmethod
    def needs(cls, workload: WorkloadRecord, settings: Settings) -> Needs:
        return Needs(packages=frozenset({"sysbench", settings["database"]}))

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        logs = min(GIB, int(settings["runtime"]) * 32 * MIB)
        return Estimate(space=192 * MIB + logs + settings["rows"] * 600)

    def prepare(self) -> None:
        settings = self.context.settings
        self.server = _SERVERS[settings["database"]](self.context, settings["threads"])
        self.server.start()

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        common = [*self.server.sysbench_options(), f"--table-size={settings['rows']}"]
        common += [f"--rand-type={settings.get('rand_type') or 'uniform'}"]
        with context.timed("prepare_time"):
            result = context.run(["sysbench", _TESTS["complex"], *common, "--rand-seed=1", "prepare"])
        sysbench.refuse_fatal(result.stdout + result.stderr)
        values = {"prepare_time": result.seconds}
        common += [
            f"--threads={settings['threads']}",
            f"--time={int(settings['runtime'])}",
            sysbench.EACH_SECOND,
        ]
        phases = []
        for seed, (phase, test) in enumerate(_TESTS.items(), 2):
            context.sync()
            with context.timed(f"{phase}_rate") as window:
                result = context.run(["sysbench", test, *common, f"--rand-seed={seed}", "run"])
            report = sysbench.parse(result.stdout + result.stderr, "events", "transactions", "retries")
            if not report["events"]:
                raise Invalid(f"No transaction of {test} ended.")
            values[f"{phase}_rate"] = report["transactions"]
            context.proof[f"{phase}_retries"] = int(report["retries"])
            phases.append((window, int(report["events"])))
        window.reported, self._output = {"operations": report["events"]}, result.stdout
        context.proof["database"]["size"] = size = self.server.size()
        # Each phase is judged alone: one may have read from the device while the other did not.
        for window, lookups in phases:
            flag_in_memory(context, window, size=size, lookups=lookups)
        return values

    def intervals(self) -> list[float]:
        return sysbench.intervals(self._output, "tps", int(self.context.settings["runtime"]))
