"""A fio job on a stack with no filesystem: the ranges that it uses, and writing them before it reads them."""

from __future__ import annotations

import contextlib
from typing import Iterable, Iterator, Sequence

from ...files import read_number
from ...linux import mapping
from ...linux.devices import Device
from ...records import Target
from ...sample.context import Context
from ...units import MIB, format_size
from ...words import count
from .. import raw
from ..base import Settings, Skipped
from ..laying_out import time_to_write
from ..raw import Range
from . import datafiles
from .jobfile import Job, JobFile, Unknowable
from .options import DATA_ENGINES
from .relocation import is_link

_OF_FILES = ("filename_format", "directory", *(it for it in datafiles.OWN_LAYOUT if it != "fill_device"))


def _names(job: Job) -> Sequence[str]:
    return job.files or ([job.name] if is_link(job.name) else [])


def obstacle(file: JobFile, devices: int) -> str | None:
    """Why the job cannot run on so many devices. Either each section names its devices, or none does."""
    names = {name for job in file.jobs for name in _names(job)}
    of_files = [name for job in file.jobs for name in _OF_FILES if job.on(name)]
    of_files += [f"ioengine={job.engine}" for job in file.jobs if job.engine not in DATA_ENGINES]
    of_files += ["filename"] * (not all(map(is_link, names)))
    for job in file.jobs:
        of_files += ["nrfiles"] * (job.options.get("nrfiles", "1") != "1" and not names)
        of_files += [f"[{job.name}], which names no device,"] * bool(names and not _names(job))
    if of_files:
        return f"fio's {of_files[0]} needs a filesystem, and this stack has none."
    if names and names != set(map(raw.link_name, range(devices))):
        return (
            f"The job names {count(len(names), 'device')}, and this stack has {devices}. "
            f"Give it type: none with count: {len(names)}."
        )
    return None


def _amount(job: Job, name: str, size: int) -> int:
    """An option in bytes. It may be a percentage of the device's size."""
    share = job.options.get(name, "")
    return size * int(share[:-1]) // 100 if share.endswith("%") and share[:-1].isdecimal() else job.size(name)


def _ranges_on(job: Job, device: int, size: int, files: int) -> Iterator[Range]:
    """By the rules of setup_files in fio's filesetup.c."""
    if job.on("zonemode") or job.on("fill_device"):
        raise Unknowable("size")
    is_share = [name for name in ("size", "offset", "offset_increment") if "%" in job.options.get(name, "")]
    own = _amount(job, "size", size) if "size" in is_share else -(-job.size("size") // files)
    # fio rounds an offset in percent up to a block, and gives a file the block that its size leaves over.
    slack = max(job.block_sizes()) if is_share or files > 1 else 0
    slack = max(slack, job.size("offset_align"))
    for copy in range(job.size("numjobs", 1) if job.on("offset_increment") else 1):
        start = _amount(job, "offset", size) + copy * _amount(job, "offset_increment", size)
        if job.on("filesize"):
            end = job.size("filesize")
        else:
            end = start + own if own and "size" not in is_share else min(start + (own or size), size)
        yield Range(device, start, max(end, min(end + slack, size), start + 1))


def ranges(jobs: Iterable[Job], sizes: Sequence[int]) -> list[Range]:
    """What the jobs may touch, which can lie beyond a device's end. All of a device if that is not known."""
    found: list[Range] = []
    for job in jobs:
        names = _names(job) or list(map(raw.link_name, range(len(sizes))))
        for device, size in enumerate(sizes):
            if raw.link_name(device) in names:
                own = [Range(device, 0, size)]
                with contextlib.suppress(Unknowable):
                    own = list(_ranges_on(job, device, size, len(names)))
                found += own
    return raw.merged(found)


def _in_whole_mib(found: Iterable[Range], sizes: Sequence[int]) -> list[Range]:
    return raw.merged(
        Range(device, start // MIB * MIB, min(-(-end // MIB) * MIB, sizes[device]))
        for device, start, end in found
    )


def needs_data(file: JobFile, settings: Settings, sizes: Sequence[int]) -> list[Range]:
    """The ranges to write first: those that are read, trimmed or to be overwritten."""
    asked = settings.get("prewrite")
    jobs = (
        job
        for job in file.jobs
        if job.reads or job.trims or (datafiles.fills(job) if asked is None else asked)
    )
    return _in_whole_mib(ranges(jobs, sizes), sizes)


def loses_data(file: JobFile, sizes: Sequence[int]) -> list[Range]:
    """The ranges that the job trims, fills with data that may compress, or whose zones it resets."""
    resets = [job for job in file.jobs if job.writes and job.options.get("zonemode") == "zbd"]
    jobs = (job for job in file.jobs if job.trims or datafiles.writes_own_content(job) or job in resets)
    return _in_whole_mib(ranges(jobs, sizes), sizes)


def _finds_trimmed(file: JobFile, sizes: Sequence[int]) -> Job | None:
    """The first job that may read or trim what another has trimmed, with no write in between."""
    empty: list[Range] = []
    for stage in file.stages():
        for job in (job for job in stage if job.reads or job.trims):
            beside = ranges((it for it in stage if it is not job and it.only_trims), sizes)
            own = ranges([job], sizes)
            if raw.without(own, [*empty, *beside]) != own:
                return job
        empty = raw.without(empty, ranges((it for it in stage if it.writes), sizes))
        empty += ranges((it for it in stage if it.only_trims), sizes)
    return None


def _lacking(file: JobFile, devices: Sequence[Device], target: Target) -> str | None:
    """What the job needs that these devices do not offer."""
    only_reads = not any(job.writes for job in file.jobs)
    for job in file.jobs:
        if job.trims and target.get("precondition"):
            return "The job trims, and the target is preconditioned. Use one without precondition."
        if job.trims and any(it.disk.read("queue/discard_max_bytes", "0") == "0" for it in devices):
            return "The job trims, and the top of this stack takes no discards."
        # Without poll queues, some kernels wait for the interrupt and say nothing.
        if job.on("hipri") and any(it.disk.read("queue/io_poll") == "0" for it in devices):
            return "hipri needs a device with poll queues. For NVMe, boot with nvme.poll_queues=N."
        emulates_zones = job.options.get("zonemode") == "zbd" and not target.get("zoned")
        if emulates_zones and only_reads and not job.on("read_beyond_wp"):
            return "fio takes the zones that it emulates for empty. Use a zoned device, or read_beyond_wp=1."
    return None


class OnDevices:
    """One sample's devices. Raises Skipped if the job cannot run on them."""

    def __init__(self, context: Context, file: JobFile) -> None:
        self._context, self._file = context, file
        if reason := obstacle(file, len(context.devices)):
            raise Skipped(reason)
        devices = [Device.at(path) for path in context.devices]
        self._sizes = [device.size for device in devices]
        self.alignment: int | None = None  # of a devdax device
        if devices[0].is_devdax:
            self.alignment = read_number(devices[0].sysfs / "align") or mapping.HUGE_PAGE
        for number, _, end in ranges(file.jobs, self._sizes):
            if end > (size := self._sizes[number]):
                raise Skipped(f"The job reaches {format_size(end)} into a device of {format_size(size)}.")
        if reason := _lacking(file, devices, context.target):
            raise Skipped(reason)
        self._trims = any(job.trims for job in file.jobs)
        self._wanted = needs_data(file, context.settings, self._sizes)
        self._written = raw.Written(context, self._wanted)
        self.arguments = ["--allow_file_create=0"]
        if not _names(file.jobs[0]):
            # fio adds up the files of several such options.
            self.arguments += [word for path in context.devices for word in ("--filename", path)]

    def prepare(self) -> None:
        context, wanted = self._context, self._wanted
        if _names(self._file.jobs[0]):
            raw.link_devices(context)
        if missing := self._written.missing(wanted, "random"):
            with time_to_write(raw.length(missing)):
                context.run(self._writer(missing))
            self._written.add(missing, "random")
        if missing != wanted:
            # The sample's script starts from an empty device.
            context.record_step(*self._writer(wanted))
        context.proof["files"] = {"prewritten": bool(wanted), "bytes": raw.length(wanted)}
        self._discarded = raw.discarded(context) if self._trims else None

    def prove_trims(self, trimmed: int) -> None:
        """`trimmed` is fio's count of bytes."""
        context, file = self._context, self._file
        if self._discarded is not None and (now := raw.discarded(context)) is not None:
            context.proof["trimmed"] = (trimmed, now - self._discarded)
            trimmed = now - self._discarded  # which includes the ramp
        if not any(job.only_trims for job in file.jobs):
            return
        reach = raw.length(ranges((job for job in file.jobs if job.trims), self._sizes))
        if job := _finds_trimmed(file, self._sizes):
            said = f"[{job.name}] may have {'read' if job.reads else 'trimmed'} blocks that were trimmed."
        elif trimmed > reach and not any(job.writes for job in file.jobs):
            said = f"fio trimmed {format_size(trimmed)} in a range of {format_size(reach)}."
        else:
            return
        context.flags["trimmed"] = f"{said} A device can answer for a trimmed block without doing any work."

    def close(self) -> None:
        if lost := loses_data(self._file, self._sizes):
            self._written.forget(lost)

    def _writer(self, wanted: Iterable[Range]) -> list[str]:
        """A fio command with a job for each range."""
        argv = [self._context.tools["fio"]["path"], "--allow_file_create=0", "--rw=write", "--refill_buffers"]
        argv.append("--ioengine=dev-dax" if self.alignment else "--direct=1")
        argv += ["--zonemode=zbd"] if self._context.target.get("zoned") else []
        for device, start, end in wanted:
            # The dev-dax engine takes no offset. A device may end in a part of a MiB.
            first, last = 0 if self.alignment else start, end // MIB * MIB
            for offset, size in ((first, last - first), (last, end - last)):
                if size:
                    argv += ["--name=prewrite", "--filename", self._context.devices[device]]
                    argv += [f"--offset={offset}", f"--size={size}", f"--bs={min(size, MIB)}"]
        return argv
