"""A named instance: its disks and keys, its QEMU process, and the way in."""

import contextlib
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...module_utils.errors import FsrigError
from ...module_utils.files import locked, read_json, read_text, write_json
from ...module_utils.linux import processes
from ...module_utils.process import run
from . import image, qemu
from .settings import NODES, Settings, checked_name

# As on delivered Optane modules, a region with labels starts with no namespace.
_INIT_LABELS = " && ".join(
    f"ndctl {step} -b ACPI.NFIT all" for step in ("disable-region", "init-labels -f", "enable-region")
)


class Machine:
    def __init__(self, name: str, cache: Path, say: Callable[[str], None] = print) -> None:
        self.name, self.cache, self.say = checked_name(name), cache.expanduser().resolve(), say
        self.folder = self.cache / "vm/instances" / name
        self.console_log = self.folder / "console.log"
        self._record = self.folder / "instance.json"

    @property
    def exists(self) -> bool:
        return self._record.exists()

    @property
    def state(self) -> dict[str, Any]:
        """Settings, image, uuid, port, kvm, and whether the first boot has been finished."""
        if not self.exists:
            raise FsrigError(f'There is no VM named "{self.name}". Start it first.')
        return dict(read_json(self._record))

    @property
    def settings(self) -> Settings:
        return Settings(**self.state["settings"])

    @property
    def pid(self) -> int | None:
        """QEMU's process. The number in a stale file may by now be another program's."""
        pid = read_text(self.folder / "pid")
        ours = pid.isdigit() and str(self.folder / "pid") in read_text(f"/proc/{pid}/cmdline").split("\0")
        return int(pid) if ours else None

    def check_settings(self, wanted: Settings) -> None:
        """Refuse to pass off an existing instance as one with other hardware."""
        has = asdict(self.settings if self.exists else wanted)
        changes = [
            f"{key} {has[key]}, not {value}" for key, value in asdict(wanted).items() if has[key] != value
        ]
        if changes:
            raise FsrigError(
                f'The VM "{self.name}" was created with {"; ".join(changes)}. Nothing was changed. '
                f"Choose another name, or erase it with: python -m {__package__} destroy --name {self.name}"
            )

    def up(self, settings: Settings, timeout: float = 600) -> bool:
        """Create and start whatever is missing, and wait for SSH. True if it was not running."""
        with locked(self.folder):
            self.check_settings(settings)
            if not self.exists:
                self._create(settings)
            was_down = self.pid is None
            if was_down:
                self._start()
            self.wait(timeout)
            if not self.state["finished"]:
                if settings.labels and not settings.bare:
                    run(self.ssh(_INIT_LABELS))
                self._update(finished=True)
        return was_down

    def down(self, timeout: float = 120) -> bool:
        """Shut down, keeping the disks. A guest that does not answer has its power cut."""
        if self.pid is None:
            return False
        with contextlib.suppress(subprocess.TimeoutExpired):
            asked = subprocess.run(
                self.ssh("echo asked; systemctl poweroff"),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout,
            )
            if asked.stdout:
                self._await_exit(timeout)
        self.kill()
        return True

    def kill(self) -> bool:
        """Cut the power. What the guest had written to its disks and NVDIMMs stays."""
        pid = self.pid
        if pid is None:
            return False
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        # The command line vanishes before the last thread lets go of the port and the disks.
        deadline = time.monotonic() + 60
        while _is_alive(pid):
            if time.monotonic() > deadline:
                raise FsrigError(f'QEMU (process {pid}) of the VM "{self.name}" does not end.')
            time.sleep(0.05)
        return True

    def destroy(self) -> bool:
        """Remove the instance with its disks and keys. The cached image stays."""
        self.kill()
        with locked(self.folder):
            if not self.folder.exists():
                return False
            self._record.unlink(missing_ok=True)
            shutil.rmtree(self.folder)
        return True

    def wait(self, timeout: float) -> None:
        """Return once the guest takes a login."""
        deadline, patience = time.monotonic() + timeout, 10
        while (tried := run(self.ssh("true", connect_timeout=patience), ok=None)).returncode:
            # QEMU takes a connection before the guest is there, but a starved guest is slow to answer too.
            patience = min(patience + 5, 60)
            if self.pid is None and self.settings.cards:
                time.sleep(5)  # QEMU may be starting anew after a reboot.
            if self.pid is None or time.monotonic() > deadline:
                what = f"took no login within {timeout:g} s" if self.pid else "has stopped"
                raise FsrigError(
                    f'The VM "{self.name}" {what} ({tried.stderr.strip()}). '
                    f"Its console, {self.console_log}, ends with:\n{read_text(self.console_log)[-1500:]}"
                )
            time.sleep(1)

    def ssh_options(self) -> list[str]:
        """Options for ssh, scp and sftp. The host key tells this guest from a later user of its port."""
        options = {
            "IdentityFile": f'"{self.folder}/key"',
            "IdentitiesOnly": "yes",
            "UserKnownHostsFile": f'"{self.folder}/known_hosts"',
            "HostKeyAlias": "fsrig-vm",
            "StrictHostKeyChecking": "yes",
            "BatchMode": "yes",
            "LogLevel": "ERROR",
            "ServerAliveInterval": "5",
            "ServerAliveCountMax": "24",
        }
        return ["-F", "/dev/null", *(word for item in options.items() for word in ("-o", "=".join(item)))]

    def ssh(self, *words: str, user: str = "root", connect_timeout: int = 60) -> list[str]:
        """The command that runs a shell line in the guest, or with no words logs in."""
        where = ["-p", str(self.state["port"]), f"{user}@127.0.0.1"]
        return ["ssh", *self.ssh_options(), "-o", f"ConnectTimeout={connect_timeout}", *where, *words]

    def variables(self, user: str = "root") -> dict[str, Any]:
        """The inventory variables of the running instance."""
        settings = self.settings
        shared = ["-o", "ControlMaster=auto", "-o", "ControlPersist=120s"]
        variables = {
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_port": self.state["port"],
            "ansible_user": user,
            "ansible_ssh_args": shlex.join([*self.ssh_options(), *shared]),
            "ansible_ssh_timeout": 60,
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
            "vm_console_log": str(self.console_log),
            "vm_spare_disks": [f"/dev/disk/by-id/virtio-{name}" for name in qemu.spares(settings)],
            "vm_kvm": self.state["kvm"],
        }
        if not settings.bare:
            variables["vm_sysroot"] = str(image.sysroot(self.cache, settings.release, self.say))
        return variables

    def _update(self, **changes: Any) -> None:
        write_json(self._record, {**self.state, **changes})

    def _create(self, settings: Settings) -> None:
        if settings.server and not qemu.OVMF.exists():
            raise FsrigError(f'The VM "{self.name}" boots by UEFI, and {qemu.OVMF} is missing. Install ovmf.')
        if settings.cxl_volatile_cards and not qemu.has_volatile_cards():
            raise FsrigError(
                f'The VM "{self.name}" has a volatile CXL card, which this QEMU cannot emulate. Put QEMU 8.1 '
                "or later first on PATH."
            )
        base = image.prepare(self.cache, settings, self.say)
        if self.folder.exists():
            shutil.rmtree(self.folder)
        self.folder.mkdir(mode=0o700)
        for key in ("key", "host_key"):
            run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "fsrig", "-f", self.folder / key])
        (self.folder / "known_hosts").write_text(f"fsrig-vm {read_text(self.folder / 'host_key.pub')}\n")
        overlay = ["-f", "qcow2", "-F", "raw", "-b", base / "disk.raw", self.folder / "root.qcow2"]
        run(["qemu-img", "create", *overlay])
        sizes = dict.fromkeys(qemu.spares(settings), settings.disk_size)
        sizes |= {f"nvdimm{node}": settings.nvdimm_size + qemu.LABEL_SIZE for node in range(NODES)}
        for card in range(1, settings.cxl_cards + 1):
            sizes |= {f"cxl{card}": settings.cxl_size, f"labels{card}": qemu.LABEL_SIZE}
        if settings.server:
            sizes["nvme"] = settings.disk_size
            shutil.copyfile(qemu.OVMF / "OVMF_VARS_4M.fd", self.folder / "uefi-variables.raw")
        for name, size in sizes.items():
            with (self.folder / f"{name}.raw").open("wb") as stream:
                stream.truncate(size)
        fixed = {"settings": asdict(settings), "image": str(base), "uuid": str(uuid.uuid4())}
        write_json(self._record, {**fixed, "port": _free_port(), "kvm": False, "finished": False})

    def _start(self) -> None:
        """Keep the port from one start to the next, so that a playbook can wait for a killed guest."""
        state = self.state
        obstacle = "KVM cannot run programs on QEMU's CXL cards" if self.settings.cards else ""
        obstacle = obstacle or qemu.why_not_kvm(self.cache, Path(state["image"]) / "vmlinuz")
        kvm, port = not obstacle, state["port"]
        how = "on KVM" if kvm else f"in software emulation: {obstacle}"
        self.say(f'Starting the VM "{self.name}" {how}.')
        for _ in range(5):
            self._update(port=port, kvm=kvm)
            command = qemu.command(self.folder, self.settings, port, kvm, state["uuid"])
            done = run(command, ok=None)
            if done.returncode == 0:
                if self.settings.cards:
                    self._restart_at_reboots(command)
                return
            if "host forwarding rule" not in done.stderr:
                break
            port = _free_port()
        raise FsrigError(f'QEMU could not start the VM "{self.name}": {done.stderr.strip()}')

    def _restart_at_reboots(self, command: list[str]) -> None:
        script, monitor = Path(__file__).with_name("restart.py"), self.folder / "monitor"
        argv = [sys.executable, "-I", str(script), str(monitor), *command]
        quiet = subprocess.DEVNULL
        subprocess.run(["setsid", "--fork", *argv], stdin=quiet, stdout=quiet, stderr=quiet, check=True)

    def _await_exit(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while self.pid is not None and time.monotonic() < deadline:
            time.sleep(0.2)


def _is_alive(pid: int) -> bool:
    """False also for a zombie, which a container without an init never reaps."""
    found = processes.stat(pid)
    return found is not None and (found.state, processes.status(pid, "Threads")) != ("Z", "1")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
