"""Kyoto Cabinet's SET on DAX, with the program in roles/tools/files/kyoto-set."""

from __future__ import annotations

import contextlib
import json
from dataclasses import dataclass

from ...linux.mapping import HUGE_PAGE, PAGE, allocate_aligned, without_huge_pages
from ...records import WorkloadRecord
from ...units import MIB, format_size
from ..base import Estimate, Invalid, Metric, Needs, SampleError, Setting, Settings, Skipped, Tool, Values

_PROGRAM = "kyoto-set"
# The header and buckets take just over 6 MiB.
_EMPTY_DATABASE = 7 * MIB
_RECORD = 32
_MOST_RECORDS = 99_999_999


@dataclass(frozen=True)
class Outcome:
    version: str
    records: int
    seconds: float
    # The faults that it took to read every page of this much of the program's own mapping.
    probe_bytes: int
    probe_faults: int

    @property
    def huge_share(self) -> float:
        """How much of the mapping had huge pages. A few stray faults do not change it."""
        stretches = self.probe_bytes // HUGE_PAGE
        small = round((self.probe_faults - stretches) / (HUGE_PAGE // PAGE - 1))
        return 1 - small / stretches


def parse(stdout: str) -> Outcome:
    try:
        return Outcome(**json.loads(stdout))
    except (ValueError, TypeError):
        raise SampleError(f"{_PROGRAM} printed no complete result: {stdout.strip()[-200:]}") from None


def _full_size(records: int) -> int:
    return -(-(_EMPTY_DATABASE + records * _RECORD) // HUGE_PAGE) * HUGE_PAGE


class KyotoCabinet(Tool):
    """It needs DAX. `msync` is the stock library, which also truncates and fsyncs the file for each SET.

    `pmem_persist` is our version. It persists the record, its link and the header without a system call.
    Neither makes a SET atomic.
    """

    name = "kyotocabinet"
    does = "inserts into a database file that is mapped with DAX"
    metrics = {"set_rate": Metric("op/s", "higher"), "page_size": Metric("B", mechanism=True)}
    requires = Needs(tools=frozenset({_PROGRAM}), dax=True)
    settings = {
        "persist": Setting("word", "msync", ("msync", "pmem_persist")),
        "huge_pages": Setting("bool", True),
        "records": Setting("int", 100_000),
    }

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        return [] if 1 <= settings["records"] <= _MOST_RECORDS else [f"records must be 1 to {_MOST_RECORDS}."]

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        # Finding aligned blocks takes more than is kept.
        return Estimate(space=2 * _full_size(settings["records"]))

    def prepare(self) -> None:
        if not self.context.proof["dax"]:
            raise Skipped("This test maps persistent memory, and the filesystem is mounted without DAX.")
        self._file = self.context.folder / "database.kch"
        # Both sides get the same layout, so that they differ in the mapping alone.
        allocate_aligned(self._file, _full_size(self.context.settings["records"]))

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        command = [context.tools[_PROGRAM]["path"], self._file, settings["persist"], settings["records"]]
        pages = contextlib.nullcontext() if settings["huge_pages"] else without_huge_pages()
        with pages, context.timed():
            result = context.run(command)
        self._outcome = parse(result.stdout)
        return {
            "set_rate": self._outcome.records / self._outcome.seconds,
            "page_size": HUGE_PAGE if self._outcome.huge_share == 1 else PAGE,
        }

    def prove(self, values: Values) -> None:
        outcome, settings = self._outcome, self.context.settings
        self.context.proof.update(page_size=values["page_size"], kyotocabinet=outcome.version)
        if outcome.records != settings["records"]:
            raise Invalid(f"The database holds {outcome.records} records, not {settings['records']}.")
        if outcome.huge_share != (1 if settings["huge_pages"] else 0):
            raise Invalid(
                f"huge_pages is {'on' if settings['huge_pages'] else 'off'}, but {outcome.huge_share:.0%} "
                f"of the database was mapped with {format_size(HUGE_PAGE)} pages."
            )
