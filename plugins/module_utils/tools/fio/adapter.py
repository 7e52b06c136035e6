"""fio, from options or from an existing job file."""

from __future__ import annotations

from typing import Mapping

from ...linux import mapping
from ...records import WorkloadRecord
from ...units import format_size
from ..base import Invalid, Metric, Settings, Values
from ..cached import falls_short
from . import counting, datafiles, drifting, figures, ineffective, intervals, output, queueing, timing
from .composition import compose
from .options import MAPPING_ENGINES
from .placement import Placement
from .preparation import FioPreparation


class Fio(FioPreparation):
    """[Its own page](fio.md) has the settings and metrics."""

    name = "fio"
    metrics = {
        **figures.METRICS,
        "page_size": Metric("B", mechanism=True),
        "largest_page_size": Metric("B", mechanism=True),
    }
    operation, counts_writes = "a read, a write, or what a metadata engine does; not a sync", True
    has_intervals = True

    @classmethod
    def metrics_of(cls, workload: WorkloadRecord) -> Mapping[str, Metric]:
        # The first is the one that a report shows unasked.
        first = {"iops": cls.metrics["iops"]} if figures.names_metadata_engine(workload) else {}
        of_sections = {
            f"{section}.{name}": metric
            for section in figures.sections(workload)
            for name, metric in figures.offered(workload).items()
        }
        return {**first, **cls.metrics, **figures.offered(workload), **of_sections}

    @classmethod
    def unapplied(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        return list(ineffective.of_job_file(compose(workload, settings)).values())

    def _arguments(self) -> list[str]:
        first = self.file.jobs[0]
        single = len(self.file.jobs) == 1 and first.reads != first.writes
        single = single and not first.on("percentile_list") and not timing.verifies(first)
        single = single and (first.on("group_reporting") or first.options.get("numjobs", "1") == "1")
        arguments = [f"--output-format={'json' if single else 'json+'}", "--eta=never"]
        # fio refuses a group whose jobs differ in this, so a job file that turns it off is left alone.
        if any(map(queueing.is_async, self.file.jobs)) and ("lat_percentiles", "0") not in self.file.lines:
            arguments.append("--lat_percentiles=1")
        if self.layout:
            # No effect here. It makes fio write the files first when the command is rerun by hand.
            arguments.append("--overwrite=1")
        if self.on_device:
            arguments += self.on_device.arguments
        return arguments + drifting.arguments(self.file, self.context.temp)

    def measure(self) -> Values:
        context, self.placement = self.context, Placement()
        argv = [context.tools["fio"]["path"], *self._arguments(), self.path]
        threads = any(job.on("thread") for job in self.file.jobs)
        pause = min(0.4, (self.file.seconds() or 0.2) / 2)
        if self.layout and context.workload.get("before"):
            self.before = datafiles.identify(self.folder)
        with context.timed() as self.window:
            with self._pages():
                process = context.start(argv, env=self.file.variables, cwd=self.folder)
            with self.placement.watching(process.pid, threads, pause):
                result = context.wait(process, check=False)
        entries = output.entries(result.stdout, result.stderr, result.exit)
        self.phases = timing.phases(self.file, entries)
        names, metrics = figures.sections(context.workload), figures.offered(context.workload)
        values, absent = figures.figures(self.file, self.phases, names, metrics)
        context.proof["absent"] = absent
        # fio does not count what it does in a ramp, or in a job with stats=0.
        if not any(job.on("ramp_time") or job.options.get("stats") == "0" for job in self.file.jobs):
            counts = [phase.operations or 0 for phase in self.phases]
            context.proof["operations"] = sum(counts) if all(counts) else None
        self.drift = drifting.of_sample(self.file, context.temp, self.folder)
        self.window.throughput = intervals.timeline(self.file, context.temp)
        self.window.reported = counting.reported(self.file, self.phases, self.has_files)
        self._prove_files()
        self._record_for_laws(values)
        if unapplied := {
            **ineffective.of_job_file(self.file, context.proof["dax"]),
            **ineffective.of_trims(self.phases),
            **ineffective.of_report(entries),
        }:
            context.proof["no_effect"] = unapplied
        if said := output.messages(result.stdout, result.stderr):
            context.flags["tool-warning"] = said
        return {**values, **self._page_size()}

    def intervals(self) -> list[float]:
        return intervals.rates(self.file, self.context.temp, self.phases)

    def _record_for_laws(self, values: Values) -> None:
        context = self.context
        context.proof["queues"] = queueing.queues(self.file, values)
        if (direct := figures.traffic(self.phases, "read")[0]) and self.window.counts_traffic:
            context.proof["direct_read"] = direct
            # This records whether compression accounts for a shortfall.
            falls_short(context, self.window.device_read, direct, self.folder)
        if self.on_device:
            self.on_device.prove_trims(sum(it.side["io_bytes"] for it in self.phases if it.kind == "trim"))
        if counting.only_creates(self.file):
            counted = sum(phase.operations or 0 for phase in self.phases)
            context.proof["created"] = (counted, len(datafiles.identify(self.folder)))

    def _prove_files(self) -> None:
        if not self.layout:
            return
        after = datafiles.identify(self.folder)
        logs = {value for name, value in self.file.lines if name == "write_iolog"}
        for name in sorted({*self.before, *after} - logs):
            if self.before.get(name) != after.get(name) and not name.endswith((".log", ".fz", ".state")):
                raise Invalid(
                    f"fio made, removed or resized {name}, so it did not run on the files that were written "
                    "for it. To let fio lay out its own files, add the option `prewrite: false`."
                )

    def _page_size(self) -> dict[str, float]:
        if self.on_device or not any(job.engine in MAPPING_ENGINES for job in self.file.jobs):
            return {}
        names = self.layout.lengths if self.layout else datafiles.identify(self.folder)
        with self._pages():
            share = mapping.huge_share([self.folder / name for name in names])
        size = mapping.HUGE_PAGE if share > 0.5 else mapping.PAGE
        self.context.proof.update(page_size=size, huge_share=round(share, 3))
        if self.huge_pages is not None and share != int(self.huge_pages):
            raise Invalid(
                f"huge_pages is {str(self.huge_pages).lower()}, but {share:.0%} of the files was mapped "
                "with 2 MiB pages."
            )
        if 0.05 < share < 0.95:
            self.context.flags["mixed-pages"] = f"{share:.0%} of the files' data was mapped with 2 MiB pages."
        return {"page_size": size, "largest_page_size": mapping.HUGE_PAGE if share else mapping.PAGE}

    def _flag_cached(self) -> None:
        sentences = []
        for kind, did, device_did, moved in (
            ("read", "read", "supplied", self.window.device_read),
            ("write", "wrote", "received", self.window.device_written),
        ):
            direct, buffered = figures.traffic(self.phases, kind)
            # Direct I/O beside it must not hide what the cache served.
            least = direct + buffered / 2 if buffered else direct / 2
            if self.window.counts_traffic and falls_short(self.context, moved, least, self.folder):
                sentences.append(
                    f"fio {did} {format_size(direct + buffered)}, of which the device {device_did} "
                    f"{format_size(moved)}."
                )
        # Closing a device flushes it, after fio has stopped its clock.
        syncs = ("fsync", "fdatasync", "end_fsync", "sync")
        if self.on_device and any(
            job.writes and not job.direct and not any(map(job.on, syncs)) for job in self.file.jobs
        ):
            sentences.append("fio's buffered writes reached the device only as fio closed it.")
        if sentences and self.window.counts_traffic:
            self.context.flags["cached"] = " ".join(sentences)

    def prove(self, values: Values) -> None:
        context = self.context
        self._require_on_target(self.placement.allowed)
        context.proof["cpus_used"] = sorted(self.placement.used) or None
        if change := self.drift:
            context.flags["drifting"] = (
                f"Throughput {'rose' if change > 0 else 'fell'} by {abs(change):.0%} from the first third "
                "of the sample to the last. Lengthen ramp_time or runtime."
            )
        self._flag_cached()
        pmem_jobs = [job for job in self.file.jobs if job.engine == "libpmem"]
        if pmem_jobs and "PMEM_IS_PMEM_FORCE" in self.file.variables:
            context.flags["forced-pmem"] = (
                "PMEM_IS_PMEM_FORCE is set, so libpmem did not check for persistent memory."
            )
        if writers := [job for job in pmem_jobs if job.writes]:
            context.proof["fenced"] = context.tools["fio"]["fence_fix"] and all(
                job.on("sync") for job in writers
            )
            if not context.proof["fenced"]:
                context.flags["unfenced"] = (
                    "A libpmem write was not durable when it returned. For durable writes, set sync=1."
                )
