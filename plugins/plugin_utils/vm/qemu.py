"""QEMU's command line, and whether KVM works here."""

import os
import subprocess
from pathlib import Path

from ...module_utils.files import read_json, write_json
from ...module_utils.linux import facts, processes
from ...module_utils.process import run
from ...module_utils.units import GIB, MIB
from .settings import NODES, Settings

QEMU = "qemu-system-x86_64"
OVMF = Path("/usr/share/OVMF")
LABEL_SIZE = 2 * MIB
PROBE_SECONDS = 10
# One thread: with one for each CPU, a guest on QEMU 7.2 can hang as its kernel patches in a tracepoint.
# The model has enough for libpmem and 2 MiB mappings. Newer ones bring AVX, which is slow to emulate.
EMULATED = ["-accel", "tcg,thread=single", "-cpu", "Nehalem,+clflushopt,+clwb,+rdrand,+rdtscp,+arat"]
KVM = ["-accel", "kvm", "-cpu", "host"]
_HEADLESS = ["-nodefaults", "-no-user-config", "-display", "none"]


def why_not_kvm(cache: Path, kernel: Path) -> str:
    """Why the VM has to be emulated, or nothing if it can run on KVM."""
    if os.environ.get("FSRIG_NO_KVM"):
        return "FSRIG_NO_KVM is set"
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return "/dev/kvm cannot be opened"
    # Where nested virtualisation is unsound, the probe itself can take the machine down.
    if facts.is_guest() and os.environ.get("FSRIG_KVM") != "1":
        return "this machine is itself a guest, so KVM is tried only with FSRIG_KVM=1"
    known, boot_id = cache / "vm/kvm.json", processes.boot_id()
    answers = read_json(known, {})
    if boot_id not in answers:
        answers = {boot_id: boots(KVM, kernel, PROBE_SECONDS)}
        write_json(known, answers)
    return "" if answers[boot_id] else "Linux does not boot on this machine's KVM"


def boots(accelerator: list[str], kernel: Path, seconds: float) -> bool:
    """Whether a kernel gets as far as looking for its root, on two CPUs."""
    guest = ["-kernel", str(kernel), "-append", "console=ttyS0 quiet panic=-1", "-no-reboot"]
    argv = [QEMU, *_HEADLESS, *accelerator, "-M", "q35", "-smp", "2", "-m", "512", "-serial", "stdio", *guest]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return False
    return b"Unable to mount root fs" in done.stdout


def command(folder: Path, settings: Settings, port: int, kvm: bool, uuid: str) -> list[str]:
    """The command that starts an instance in the background."""
    here = str(folder).replace(",", ",,")
    memory, nvdimm = settings.memory // MIB, (settings.nvdimm_size + LABEL_SIZE) // MIB
    options = [
        ("-M", "q35,nvdimm=on,sata=off,smbus=off,i8042=off"),
        ("-uuid", uuid),
        ("-smp", f"{NODES * settings.cores},sockets={NODES},cores={settings.cores},threads=1"),
        ("-m", f"{memory}M,slots={NODES},maxmem={memory + NODES * nvdimm}M"),
        ("-pidfile", str(folder / "pid")),
        ("-chardev", f"file,id=console,path={here}/console.log,append=on"),
        ("-serial", "chardev:console"),
        ("-fw_cfg", f"name=opt/fsrig/host_key,file={here}/host_key"),
        ("-fw_cfg", f"name=opt/fsrig/authorized_keys,file={here}/key.pub"),
        ("-netdev", f"user,id=net,ipv6=off,hostfwd=tcp:127.0.0.1:{port}-:22"),
        ("-device", "virtio-net-pci,netdev=net,romfile="),
        ("-drive", f"if=none,id=root,file={here}/root.qcow2,format=qcow2,cache=unsafe"),
        ("-device", "virtio-blk-pci,drive=root,serial=root,bootindex=0"),
    ]
    for node in range(NODES):
        cpus = f"{node * settings.cores}-{(node + 1) * settings.cores - 1}"
        backing = f"mem-path={here}/nvdimm{node}.raw,size={nvdimm}M,align=2M,share=on"
        options += [
            ("-object", f"memory-backend-ram,id=ram{node},size={memory // NODES}M"),
            ("-numa", f"node,nodeid={node},cpus={cpus},memdev=ram{node}"),
            ("-object", f"memory-backend-file,id=pmem{node},{backing}"),
            ("-device", f"nvdimm,memdev=pmem{node},label-size={LABEL_SIZE},node={node}"),
        ]
    for name in spares(settings):
        options += [
            ("-drive", f"if=none,id={name},file={here}/{name}.raw,format=raw,cache=unsafe,discard=unmap"),
            ("-device", f"virtio-blk-pci,drive={name},serial={name},num-queues=1"),
        ]
    if settings.server:
        options += _server(here)
    words = [*(KVM if kvm else EMULATED), *(word for option in options for word in option)]
    if settings.cards:
        # From 6.2 on, Linux makes no CXL region if the CPU has this flag.
        words[words.index("-cpu") + 1] += ",-hypervisor"
        # restart.py follows the monitor, and turns each reboot into a new start.
        words += ["-no-reboot", "-qmp", f"unix:{here}/monitor,server=on,wait=off"]
        words += [word for option in _cxl(here, settings) for word in option]
    return [QEMU, *_HEADLESS, *words, "-daemonize"]


def has_volatile_cards() -> bool:
    return "volatile-memdev" in run([QEMU, "-device", "cxl-type3,help"], ok=None).stdout


def _cxl(here: str, settings: Settings) -> list[tuple[str, str]]:
    """A host bridge on node 1, and cards with the serial numbers 1, 2 and so on, persistent first."""
    size, window = settings.cxl_size, max(4 * GIB, settings.cards * settings.cxl_size)
    options = [
        ("-M", f"cxl=on,cxl-fmw.0.targets.0=cxl,cxl-fmw.0.size={window}"),
        ("-device", "pxb-cxl,id=cxl,bus=pcie.0,bus_nr=64,numa_node=1"),
    ]
    # With a single root port, QEMU 7.2 drops the guest's writes.
    for card in range(1, max(2, settings.cards) + 1):
        options.append(("-device", f"cxl-rp,id=slot{card},bus=cxl,port={card - 1},chassis=0,slot={card + 1}"))
    for card in range(1, settings.cards + 1):
        device = f"cxl-type3,id=card{card},bus=slot{card},sn={card}"
        if card <= settings.cxl_cards:
            for name, length in ((f"cxl{card}", size), (f"labels{card}", LABEL_SIZE)):
                backing = f"mem-path={here}/{name}.raw,size={length},share=on"
                options.append(("-object", f"memory-backend-file,id={name},{backing}"))
            options.append(("-device", f"{device},memdev=cxl{card},lsa=labels{card}"))
        else:
            options.append(("-object", f"memory-backend-ram,id=cxl{card},size={size}"))
            options.append(("-device", f"{device},volatile-memdev=cxl{card}"))
    return options


def _server(here: str) -> list[tuple[str, str]]:
    """UEFI, and an NVMe namespace with two controllers behind a host bridge on the second node."""
    options = [
        ("-drive", f"if=pflash,format=raw,readonly=on,file={OVMF}/OVMF_CODE_4M.fd"),
        ("-drive", f"if=pflash,format=raw,file={here}/uefi-variables.raw"),
        ("-device", "pxb-pcie,id=far,bus=pcie.0,bus_nr=16,numa_node=1"),
        ("-device", "nvme-subsys,id=subsystem"),
    ]
    for path in range(2):
        options += [
            ("-device", f"pcie-root-port,id=port{path},bus=far,chassis={path + 1}"),
            ("-device", f"nvme,id=controller{path},bus=port{path},subsys=subsystem,serial=multipath"),
        ]
    return [
        *options,
        ("-drive", f"if=none,id=nvme,file={here}/nvme.raw,format=raw,cache=unsafe,discard=unmap"),
        ("-device", "nvme-ns,bus=controller0,drive=nvme,nsid=1,shared=on"),
    ]


def spares(settings: Settings) -> list[str]:
    """The serial numbers of the spare disks."""
    return [f"spare{number}" for number in range(settings.disks)]
