"""A made-up sysfs with NVDIMMs, laid out as Linux 6.1 does it, and the ipmctl stand-in on the PATH."""

from __future__ import annotations

import json
import os
import runpy
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import cxl, facts, nvdimm, processes
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import asked
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem import (
    erase,
    free_space,
    fsdax,
    goals,
    namespaces,
    specs,
)

GIB = 1024**3
STANDIN = Path(__file__).resolve().parents[2] / "molecule/pmem/ipmctl_standin.py"
STANDIN_CODE = runpy.run_path(str(STANDIN))


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")


class Server:
    """Two sockets with a NUMA node each, 192 GiB of free DRAM, and no persistent memory until it is added."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.sys = folder, folder / "sys"
        self.state_dir = folder / "state"
        self.params = {"state_dir": str(self.state_dir), "erase": [], "retry": False}
        self.loops, self.ndctl_commands = [], []
        # By region, the block device that its next namespace shows: data outlasts the labels.
        self.media = {}
        (self.sys / "bus/nd/devices").mkdir(parents=True)
        (folder / "bin").mkdir()
        for node in (0, 1):
            self.node(node, socket=node)
        self.free_dram(192 * GIB)
        self.reboot()
        monkeypatch.setattr(nvdimm, "SYS", self.sys)
        monkeypatch.setattr(cxl, "SYS", self.sys)
        monkeypatch.setattr(processes, "BOOT_ID", folder / "boot_id")
        monkeypatch.setattr(facts, "MEMINFO", folder / "meminfo")
        monkeypatch.setenv("IPMCTL_STANDIN", str(folder / "ipmctl.json"))
        monkeypatch.setenv("PATH", f"{folder / 'bin'}:{os.environ['PATH']}")
        # Whatever ndctl or ipmctl this machine has must never be run.
        monkeypatch.setattr(erase, "change", self._ndctl)
        monkeypatch.setattr(fsdax, "change", self._ndctl)
        monkeypatch.setattr(goals.ipmctl, "installed", (folder / "bin/ipmctl").exists)

    def load(self, recording):
        """Add a part of sysfs from tests/data: links as `name -> place`, then files as `name:content`."""
        lines = (Path(__file__).parents[1] / "data" / recording).read_text().splitlines()
        for link, _, place in (line.partition(" -> ") for line in lines if " -> " in line):
            for folder in (self.sys / place, (self.sys / link).parent):
                folder.mkdir(parents=True, exist_ok=True)
            (self.sys / link).symlink_to(self.sys / place)
        for file, _, value in (line.partition(":") for line in lines if " -> " not in line):
            write((self.sys / file).parent, **{Path(file).name: value})

    def reboot(self):
        write(self.folder, boot_id=uuid.uuid4())
        if (self.folder / "ipmctl.json").exists():
            self.map_regions()

    def map_regions(self):
        """As the BIOS does: give the kernel the stand-in's regions, empty, but for the broken ones."""
        for link in self.sys.glob("bus/nd/devices/region*"):
            shutil.rmtree(link.resolve())
            link.unlink()
        state = {**STANDIN_CODE["DEFAULTS"], **self.ipmctl}
        machine = STANDIN_CODE["Machine"]({**state, "version": STANDIN_CODE["DEFAULTS"]["version"]})
        machine.boot()
        self.set_ipmctl(sockets=state["sockets"])
        rows = [
            (socket, row)
            for socket, facts in machine.sockets.items()
            for row in machine.regions(socket)
            if "health" not in facts["layout"]
        ]
        self.regions = [
            self.region(
                number, socket, [int(one, 16) for one in row["DimmID"].split(",")], size=row["Capacity"]
            )
            for number, (socket, row) in enumerate(rows)
        ]

    def free_dram(self, size):
        write(self.folder, meminfo=f"MemTotal: {size // 512} kB\nMemAvailable: {size // 1024} kB")

    def node(self, node, socket):
        for parent in (f"node/node{node}", "cpu"):
            write(self.sys / f"devices/system/{parent}/cpu{node}/topology", physical_package_id=socket)

    def _device(self, name, provider="ACPI.NFIT"):
        bus = self.sys / "devices" / provider / "ndbus"
        write(bus, provider=provider)
        write(bus / name)
        link = self.sys / "bus/nd/devices" / name
        if not link.is_symlink():
            link.symlink_to(bus / name)
        return bus / name

    def module(self, handle, optane=True, security="disabled"):
        path = self._device(f"nmem{handle}")
        write(path, flags="", security=security)
        vendor = "8089" if optane else "8680"
        write(path / "nfit", vendor=f"0x{vendor}", handle=hex(handle), id=f"{vendor}-{handle:08x}")
        return path.name

    def give_up_free_space(self):
        """Add the tokens for what is outside any namespace."""
        found = (free_space.finding("any", region, self.params) for region in nvdimm.regions())
        self.params["erase"] += [finding.token for finding in found if finding.token]

    def describe(self, target):
        return asked(target, self.params).describe()

    def region_of(self, target):
        return namespaces.region_of(specs.namespace_spec(target), self.state_dir).name

    def region(self, number, node=0, modules=(), optane=True, labels=True, provider="ACPI.NFIT", **files):
        path = self._device(f"region{number}", provider)
        size = files.get("size", 252 * GIB)
        mappings = {
            f"mapping{place}": f"{self.module(handle, optane)},268435456,{size // len(modules)},{place}"
            for place, handle in enumerate(modules)
        }
        defaults = {
            "devtype": "nd_pmem",
            "size": size,
            "available_size": size,
            "resource": hex((number + 1) << 40),
            "numa_node": node,
            "nstype": 5 if labels else 4,
            "mappings": len(modules),
            "persistence_domain": "memory_controller",
            "read_only": 0,
            "pfn_seed": f"pfn{number}.9",
            "driver": "",
        }
        write(path, **{**defaults, **mappings, **files})
        if labels:
            write(path / f"namespace{number}.9", size=0, mode="raw", holder="", uuid="")
        return path

    def namespace(self, region, mode="fsdax", map="mem", block=None, index=0, size=None):
        """`mode` may also be system-ram, disabled, or memmap for the one that such a region starts with."""
        suffix = f"{region.name[6:]}.{index}"
        free, whole = (int((region / name).read_text()) for name in ("available_size", "size"))
        size = size or whole
        prefix, word = {
            "fsdax": ("pfn", "memory"),
            "memmap": ("", "memory"),
            "devdax": ("dax", "dax"),
            "system-ram": ("dax", "dax"),
            "sector": ("btt", "safe"),
        }.get(mode, ("", "raw"))
        holder = prefix and prefix + suffix
        path = region / f"namespace{suffix}"
        write(path, size=size, mode=word, holder=holder)
        if (region / "nstype").read_text() == "5\n":
            write(path, uuid=uuid.uuid4())
            write(region, available_size=max(0, free - size))
        active = region / holder if holder else path
        if holder:
            write(active, size=size - 2 * 1024**2, uuid=uuid.uuid4(), mode={"mem": "ram", "dev": "pmem"}[map])
        if mode != "disabled":
            write(active, driver="")
        if prefix == "dax":
            driver = self.sys / "bus/dax/drivers" / ("kmem" if mode == "system-ram" else "device_dax")
            write(driver)
            write(active / holder)
            (active / holder / "driver").symlink_to(driver)
        elif mode != "disabled":
            write(active / "block" / (block or f"pmem{suffix}"))

    def block(self, label=None):
        """The name of a new loop device to play a namespace's: blank, or with a labelled ext4 on it."""
        file = self.folder / f"block{len(self.loops)}"
        with file.open("wb") as stream:
            stream.truncate(8 * 1024**2)
        if label:
            subprocess.run(["mkfs.ext4", "-q", "-L", label, file], check=True)
        self.loops.append(subprocess.check_output(["losetup", "--find", "--show", file], text=True).strip())
        return Path(self.loops[-1]).name

    def _ndctl(self, argv):
        """Does to the made-up sysfs what ndctl does to the real one, which the molecule scenarios cover."""
        self.ndctl_commands.append(" ".join(argv))
        option, _, name = argv[-1].rpartition("=")
        if option == "--region":
            region = (self.sys / "bus/nd/devices" / name).resolve()
            block = self.media.get(name) or self.block()
        else:
            region, block = self._remove_namespace(name)
            self.media[region.name] = block
        if argv[1] == "create-namespace":
            self.namespace(region, argv[3], argv[5] if argv[4] == "-M" else "mem", block)

    def _remove_namespace(self, name):
        """Returns its region, and the name of the block device that it had."""
        path = next(self.sys.glob(f"devices/*/ndbus/region*/{name}"))
        holder = (path / "holder").read_text().strip()
        active = path.parent / holder if holder else path
        block = next(active.glob("block/*")).name
        free, size = int((path.parent / "available_size").read_text()), int((path / "size").read_text())
        if (path / "uuid").exists():
            write(path.parent, available_size=free + size)
        for folder in {path, active}:
            shutil.rmtree(folder)
        return path.parent, block

    def install_ipmctl(self, sockets, **state):
        """The stand-in, with the modules and regions that it describes in sysfs too."""
        script = self.folder / "bin/ipmctl"
        script.write_text(f"#!{sys.executable} -SE\n{STANDIN.read_text()}")
        script.chmod(0o755)
        for link in self.sys.glob("bus/nd/devices/nmem*"):
            link.unlink()
        for number, socket in sockets.items():
            for place in range(socket["modules"]):
                self.module(number << 12 | place % 2 << 8 | place // 2 << 4 | 1)
        places = {"sysfs": str(self.sys), "boot_id": str(self.folder / "boot_id"), "calls": []}
        (self.folder / "ipmctl.json").write_text(json.dumps({"sockets": sockets, **places, **state}))
        self.map_regions()

    @property
    def ipmctl(self):
        return json.loads((self.folder / "ipmctl.json").read_text())

    def set_ipmctl(self, **changes):
        (self.folder / "ipmctl.json").write_text(json.dumps({**self.ipmctl, **changes}))

    @property
    def goal_commands(self):
        return [call for call in self.ipmctl["calls"] if call.startswith(("create -f", "delete"))]


@pytest.fixture
def server(tmp_path, monkeypatch):
    made = Server(tmp_path, monkeypatch)
    yield made
    for loop in made.loops:
        subprocess.run(["losetup", "--detach", loop], check=True)


def pmem(name="fast", **settings):
    """A target, on socket 0 unless told otherwise."""
    return {"name": name, "kind": "pmem", **({} if "region" in settings else {"socket": 0}), **settings}
