"""sql-bench, once packaged as mysql-bench. Its own clock counts whole seconds, so each test is timed here."""

from __future__ import annotations

import re

from ...records import WorkloadRecord
from ...units import GIB, MIB
from ..base import Estimate, Invalid, Metric, Needs, SampleError, Setting, Settings, Values
from ..cached import flag_in_memory
from .servers import DatabaseTool, MariaDB

_TESTS = ("ATIS", "alter-table", "big-tables", "connect", "create", "insert", "select", "wisconsin")
_ENGINES = {"myisam": "MyISAM", "innodb": "InnoDB", "aria": "Aria"}
# Past its time limit, a test stops early and prints an estimate.
_NO_TIME_LIMIT = 10**8
_TYPICAL_TABLE = 16 * MIB


def _metric(test: str) -> str:
    return test.lower().replace("-", "_") + "_time"


def _chosen(settings: Settings) -> list[str]:
    words = str(settings["tests"]).replace(",", " ").split()
    spelling = {test.lower(): test for test in _TESTS}
    return (
        list(_TESTS) if words == ["all"] else list(dict.fromkeys(spelling.get(w.lower(), w) for w in words))
    )


def require_finished(test: str, output: str) -> None:
    trouble = re.search(r"^(?:Warning|Failed|Estimated|Error|Got error|Can't)\b.*", output, re.MULTILINE)
    if trouble:
        raise Invalid(f"sql-bench's {test} test did not do all of its work: {trouble[0]}")
    if not re.search(r"^Total time: .* CPU\)\n\s*\Z", output, re.MULTILINE):
        raise SampleError(f"sql-bench's {test} test did not finish: {output.strip()[-300:]}")


class SqlBench(DatabaseTool):
    """`tests` is `all`, or some of ATIS, alter-table, big-tables, connect, create, insert, select and
    wisconsin, with commas. They follow each other on one server, with no sync between them. `small` takes
    their small forms. The server and `buffers` are as in `sysbench-oltp`.
    """

    name = "sql-bench"
    does = "runs SQL tests one after another on one MariaDB server"
    metrics = dict.fromkeys(map(_metric, ("total", *_TESTS)), Metric("s", "lower"))
    requires = Needs(packages=frozenset({"mariadb", "sql-bench"}), tools=frozenset({"sql-bench"}))
    settings = {
        "tests": Setting("word", "all"),
        "engine": Setting("word", "myisam", tuple(_ENGINES)),
        "small": Setting("bool", False),
        "buffers": Setting("size"),
    }
    server: MariaDB

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        chosen = _chosen(settings)
        if not chosen or set(chosen) - set(_TESTS):
            return [f'tests is "{settings["tests"]}". Write all, or some of: {", ".join(_TESTS)}.']
        return []

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        return Estimate(space=256 * MIB if settings["small"] else GIB)

    def prepare(self) -> None:
        context = self.context
        self._scripts = context.temp / "sql-bench"
        context.run(["cp", "-R", context.tools["sql-bench"]["path"] + "/.", self._scripts])
        # The tests load these two by the names that MariaDB's build would give them.
        for name in ("bench-init.pl", "server-cfg"):
            context.run(["ln", "-s", f"{name}.sh", self._scripts / name])
        self.server = MariaDB(context)
        self.server.start()

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        options = ["--server=mariadb", f"--socket={self.server.socket}", "--user=root", "--database=bench"]
        options += [
            f"--create-options=ENGINE={_ENGINES[settings['engine']]}",
            f"--time-limit={_NO_TIME_LIMIT}",
        ]
        options += ["--small-test", "--small-tables"] * bool(settings["small"])
        values = {}
        for test in _chosen(settings):
            with context.timed(_metric(test), "total_time"):
                result = context.run(["perl", f"test-{test}.sh", *options], cwd=self._scripts)
            require_finished(test, result.stderr + result.stdout)
            values[_metric(test)] = result.seconds
        return {**values, "total_time": sum(values.values())}

    def prove(self, values: Values) -> None:
        # Each test drops its tables, so their size cannot be read afterwards.
        for window in self.context.windows:
            flag_in_memory(self.context, window, size=_TYPICAL_TABLE)
