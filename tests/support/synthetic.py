"""Run folders with made-up values, laid out by the real planner, for testing what reads them."""

from __future__ import annotations

import dataclasses
import math
import random
import zlib

from ansible_collections.fsrig.testbed.plugins.module_utils.records import (
    Distribution,
    Environment,
    InstalledTool,
    Mounted,
    PinnedTarget,
    Processor,
    Tuning,
    TuningFacts,
)
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import planner
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.schedule import Schedule
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.folder import save_run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

TYPICAL = {"B/s": 4e8, "B": 2**21, "%": 20.0, "s": 2e-5, "op/s": 5e4}


def target(cores=2, kind="pmem", **facts) -> PinnedTarget:
    usual = PinnedTarget(
        name="socket0",
        kind=kind,
        device="/dev/pmem0",
        devices=["/dev/pmem0"],
        identity="",
        size=2**40,
        model="",
        serial="SN7741Q",
        backing="pmem" if kind == "pmem" else "disk",
        emulated=kind == "loop",
        dax=kind == "pmem",
        numa_node=None,
        socket=None,
        geometry=None,
        persistence_domain=None,
        cpus=list(range(cores)),
        other_cpus={},
    )
    return usual | facts


def environment(targets=None, **facts) -> Environment:
    tuning = Tuning(governor="performance", turbo=None, smt=None)
    cpu = Processor(
        model="Synthetic",
        microcode="0x1",
        flags=[],
        invariant_tsc=True,
        mitigations={"mds": "Not affected"},
        cpus=[],
        tuning=TuningFacts(**tuning, governors=["performance"], fixed=["turbo", "smt"]),
    )
    usual = Environment(
        hostname="rack9.example.org",
        machine_id="",
        boot_id="first-boot",
        kexec=False,
        uid=0,
        python="3.11.2",
        control_node=False,
        virtual=False,
        os=Distribution(id="debian", version="12", family="Debian", name="Debian GNU/Linux 12"),
        arch="x86_64",
        kernel="6.1.0-test",
        kernel_build="#1",
        cmdline="ro quiet",
        memory=2**37,
        cpu=cpu,
        numa={},
        packages={},
        targets=targets or {"socket0": target()},
        tools={"fio": InstalledTool(version="3.33", patches=[{"name": "no-refill.patch"}])},
        tuning=tuning,
    )
    return usual | facts


def plausible(study, seed=1, noise=0.02):
    """A `measure` whose values grow with numeric settings, and differ a little between filesystems."""
    draw = random.Random(seed)

    def measure(sample):
        numbers = [value for value in sample.point.values() if type(value) is int and value > 0]
        words = [value for value in sample.point.values() if isinstance(value, str)]
        quirk = zlib.crc32(repr((sample.filesystem, sample.workload, words)).encode()) % 3
        level = math.prod(value**0.6 if value < 100 else (value / 4096) ** 0.3 for value in numbers)
        for name, metric in study.workloads[sample.workload].metrics.items():
            value = TYPICAL.get(metric.unit, 1000.0)
            varied = level * (1, 1, 1.25)[quirk] * draw.lognormvariate(0, noise)
            sample.metrics[name] = value if metric.mechanism else value * varied

    return measure


def make_run(path, study, measure=None, hosts=None, rounds=6, blocks=None, **request):
    """`measure` fills in each sample. `hosts` maps names to environments. `blocks` stops the run early."""
    hosts = hosts or {"alpha": environment()}
    measure = measure or plausible(study)
    asked = {"id": "1", "name": path.name, "study": study.name, "scale": "quick", "seed": 1, **request}
    run = Run(path, Request(rounds=rounds, hosts=list(hosts), **asked), study)
    save_run(path, run.request, study)
    for name, facts in hosts.items():
        host, samples = run.host(name), []
        host.save_environment(facts)
        plan = planner.make_plan(study, run.request, facts)
        if plan["stop"]["settles"]:
            host.save_decisions([])
        while len(host.blocks) != blocks:
            block = planner.next_block(Schedule(study, run.request, plan, host.blocks, []))
            if block is None:
                break
            block = dataclasses.replace(block, outcome="done", mounted=_mounted(study, block, facts))
            host.save_block(block)
            for task in block.tasks:
                samples.append(_sample(block, task, facts))
                measure(samples[-1])
        host.add_samples(samples)
        host.save_plan(plan | {"asked_rounds": rounds}, finished=blocks is None)
    return run


def _mounted(study, block, facts) -> Mounted:
    device, recipe = facts["targets"][block.target]["device"], study.filesystems[block.filesystem]
    mount = ["mount", device, "/mnt/rig"]
    return Mounted(
        device=device,
        devices=[device],
        provided={},
        path="/mnt/rig",
        scratch="/mnt/rig/fsrig",
        type=recipe.type,
        uuid="",
        options=[],
        dax=False,
        wants_dax=False,
        commands=[[f"mkfs.{recipe.type}", *recipe.mkfs.split(), device], mount],
        mount_command=mount,
        mkfs_seconds=None,
        mkfs_counters=None,
        layers=[],
    )


def _sample(block, task, facts):
    cpus, job = facts["targets"][block.target]["cpus"], f"/tmp/fsrig-{zlib.crc32(task.id.encode()):x}/job"
    return Sample(
        task.id,
        block.id,
        block.target,
        block.round,
        block.attempt,
        block.variant,
        task.workload,
        task.point,
        "ok",
        kernel=facts["kernel"],
        proof={"device": block.mounted["device"], "mount_options": ["rw", "noatime"], "cpus": cpus},
        commands=[{"argv": ["fio", job], "env": {}, "cwd": "/mnt/rig/fsrig/sample", "cpus": cpus, "exit": 0}],
        files={job: "[job]\n" + "".join(f"{name}={value}\n" for name, value in task.settings.items())},
    )
