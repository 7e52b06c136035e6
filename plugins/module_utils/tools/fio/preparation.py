"""The steps of a fio sample before it is timed: checking the job, and laying out its files."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Sequence

from ...errors import FsrigError
from ...linux import caches, mapping
from ...linux.topology import parse_list
from ...records import WorkloadRecord
from .. import raw
from ..base import Access, Estimate, Invalid, Needs, SampleError, Setting, Settings, Skipped, Tool
from ..laying_out import time_to_write
from ..skipping import direct_unit, require_direct
from . import datafiles, devices, ineffective, operation, parser, rules
from .composition import additions, compose, setting_behind, usable_settings
from .jobfile import JobFile
from .options import MAPPING_ENGINES, OWN, TYPED

START_SECONDS = 0.3
# Every fio has these, and libpmem is required when fio is deployed.
_SURE_ENGINES = ("sync", "psync", "mmap", "libpmem")


class FioPreparation(Tool):
    settings = {**TYPED, **OWN}
    takes_other_settings = on_devices = True
    duration = "runtime"
    warm_up = "ramp_time"
    path: Path | None = None
    on_device: devices.OnDevices | None = None  # where the stack has no filesystem

    @classmethod
    def setting(cls, workload: WorkloadRecord, name: str) -> Setting | None:
        return cls.settings.get(name) or setting_behind(workload, name)

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        try:
            file = compose(workload, settings)
            return rules.misused_settings(workload, settings, file) or rules.refusals(file)
        except FsrigError as error:
            return [str(error)]

    @classmethod
    def needs_device(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        return rules.needs_device(compose(workload, settings))

    @classmethod
    def prewrites(cls, workload: WorkloadRecord, settings: Settings, sizes: Sequence[int]) -> tuple[int, int]:
        file = compose(workload, settings)
        wanted = [] if devices.obstacle(file, len(sizes)) else devices.needs_data(file, settings, sizes)
        kept = raw.length(raw.without(wanted, devices.loses_data(file, sizes)))
        return kept, raw.length(wanted) - kept

    @classmethod
    def needs(cls, workload: WorkloadRecord, settings: Settings) -> Needs:
        libpmem = any(job.engine in ("libpmem", "dev-dax") for job in compose(workload, settings).jobs)
        return Needs(tools=frozenset(["fio-libpmem" if libpmem else "fio"]))

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        file = compose(workload, settings)
        timed, layout = file.seconds(), datafiles.layout_for(file, settings)
        seconds, stated = timed and timed + START_SECONDS, file.stated_seconds()
        if layout:
            return Estimate(seconds, layout_bytes=layout.size, layout_key=layout.key, stated_seconds=stated)
        space, is_all = datafiles.space(file)
        return Estimate(seconds, space, stated_seconds=stated, has_all_space=is_all)

    @classmethod
    def describe(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        file = compose(workload, settings)
        added = " ".join(map("=".join, additions(workload, settings).items()))
        idle = [f"{option} has no effect" for option in ineffective.of_job_file(file)]
        return operation.describe(workload, file, settings) + [f"fsrig adds {added}"] * bool(added) + idle

    @classmethod
    def accesses(cls, workload: WorkloadRecord, settings: Settings) -> list[Access]:
        return operation.accesses(workload, compose(workload, settings), settings)

    def prepare(self) -> None:
        context = self.context
        self.huge_pages = context.settings.get("huge_pages")
        self.file = self._compose()
        if refusals := rules.refusals(self.file):
            raise SampleError(" ".join(refusals))
        self.layout = datafiles.layout_for(self.file, context.settings)
        if not context.filesystem.has_files:
            self.on_device, self.layout = devices.OnDevices(context, self.file), None
        self._skip_if_impossible()
        self.folder = context.shared / self.layout.key if self.layout else context.folder
        if "FSRIG_SHARED" in self.file.variables:
            context.run(["ln", "-s", context.shared, Path(self.file.variables["FSRIG_SHARED"])])
        for name in (".", *datafiles.folders(self.file)):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.path = context.write_file("job.fio", context.job_text)
        self.has_files = bool(self.layout or self.on_device)  # before fio starts
        if self.on_device:
            self.on_device.prepare()
        elif self.layout:
            self._write_files(self.layout)
        else:
            self._leave_files_to_fio()

    def working_folder(self) -> Path:
        return self.folder

    def clean_up(self) -> None:
        if self.on_device and self.path:
            self.on_device.close()
        for log in datafiles.logs(self.file, self.folder) if self.path else ():
            self.context.keep(log)

    def _leave_files_to_fio(self) -> None:
        context, jobs = self.context, self.file.jobs
        context.proof["files"] = {"prewritten": False}
        if context.settings.get("prewrite"):
            context.flags["not-prewritten"] = (
                "prewrite is true, but this job makes its own files, or their sizes are not known in advance."
            )
        # Laid out now, so that the device's counters leave it out. Not so a job that makes its files later.
        # Nor one that would remove its files again, or append to them.
        later = any(job.options.get("create_serialize") == "0" for job in jobs)
        later = later or any(
            job.on(name) for job in jobs for name in ("fill_device", "unlink", "file_append")
        )
        if any(job.reads for job in jobs) and not later:
            argv = [context.tools["fio"]["path"], "--create_only=1", self.path]
            context.run(argv, env=self.file.variables, cwd=self.folder)
            self.has_files = True

    def _compose(self) -> JobFile:
        context = self.context
        settings = usable_settings(context.settings, context.host)
        if settings != context.settings:
            context.proof["clocksource"] = "left to fio, as the TSC is not invariant"
        file = compose(context.workload, settings, context.cpus)
        if ("clocksource", "cpu") in file.lines and not context.host["cpu"]["invariant_tsc"]:
            context.flags["clock"] = "The job times itself by the TSC, which is not invariant on this host."
        return file

    def _skip_if_impossible(self) -> None:
        context, dax = self.context, self.context.proof["dax"]
        forced = self.file.variables.get("PMEM_IS_PMEM_FORCE") == "1"
        sector = direct_unit(context)
        if any(job.direct and job.engine not in MAPPING_ENGINES for job in self.file.jobs):
            require_direct(context)
        for engine in sorted({job.engine for job in self.file.jobs} - set(_SURE_ENGINES)):
            if why := parser.lacks(context.tools["fio"]["path"], engine):
                raise Skipped(why)
        for job in self.file.jobs:
            if reason := rules.devdax_obstacle(job, self.on_device.alignment if self.on_device else None):
                raise Skipped(reason)
            for obstacle in rules.obstacles(job, dax, sector, forced):
                raise Skipped(obstacle)
            if job.on("cpus_allowed"):
                self._require_on_target(set(parse_list(job.options["cpus_allowed"])))
            if job.engine == "libpmem" and not self.layout:
                raise Skipped("fio's libpmem engine needs files that are written beforehand, at plain sizes.")
        if datafiles.is_aligned(context.settings) and not (dax and self.layout):
            raise Skipped("Huge mappings need DAX, and files that are written beforehand.")

    def _require_on_target(self, cpus: set[int]) -> None:
        if not cpus <= set(self.context.cpus):
            raise Invalid(
                f"The fio job takes CPUs {sorted(cpus)}, but the target's are {self.context.cpus}. "
                "Write cpus_allowed=${FSRIG_CPUS}, or leave it out."
            )

    def _write_files(self, layout: datafiles.Layout) -> None:
        """Bring the files to the state that the block's first sample finds: newly written, and not cached."""
        context, dax = self.context, self.context.proof["dax"]
        written, present = context.memo.get(layout.key, {}), datafiles.identify(self.folder)
        stale = {
            name: found[1]
            for name, found in present.items()
            if found != written.get(name) or found[1] != layout.lengths.get(name, found[1])
        }
        sound = present.keys() - stale.keys()
        missing = {name: length for name, length in layout.lengths.items() if name not in sound}
        with time_to_write(sum({**stale, **missing}.values())):
            for name in stale:
                (self.folder / name).unlink()
            # This frees the blocks of the files just removed, and leaves the others' pages clean.
            context.sync()
            if missing:
                aligned = datafiles.is_aligned(context.settings)
                datafiles.write(self.folder, missing, aligned, context.cpus, dax)
        if context.has_layer_cache and context.filesystem.on_device and not context.workload.get("cache"):
            context.drop_caches()
        elif not dax:
            for name in layout.lengths:
                caches.drop_file(self.folder / name)
        self.before = datafiles.identify(self.folder)
        spoiled = datafiles.spoiled(self.file, context.filesystem.copies_on_write)
        context.memo[layout.key] = {name: found for name, found in self.before.items() if name not in spoiled}
        context.proof["files"] = {
            "prewritten": True,
            "count": len(layout.lengths),
            "bytes": layout.size,
            "written_now": len(missing),
        }

    def _pages(self) -> contextlib.AbstractContextManager[None]:
        return mapping.without_huge_pages() if self.huge_pages is False else contextlib.nullcontext()
