"""Starts QEMU anew whenever its guest reboots. Run as: python restart.py MONITOR_SOCKET QEMU_COMMAND...

A real machine resets its CXL cards at a reboot. QEMU does not, and Linux then finds them unusable.
"""

import contextlib
import json
import socket
import subprocess
import sys
import time


def ends_by_reboot(monitor: str) -> bool:
    """Wait for QEMU to end, which with -no-reboot it also does when the guest resets."""
    reason = None
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(monitor)
        connection.sendall(b'{"execute": "qmp_capabilities"}\n')
        for message in map(json.loads, connection.makefile()):
            if message.get("event") == "SHUTDOWN":
                reason = message["data"]["reason"]
    return reason == "guest-reset"


def main(monitor: str, *command: str) -> None:
    while ends_by_reboot(monitor):
        # The old process closes its monitor before it releases its port and its disks.
        for _ in range(50):
            time.sleep(0.1)
            if subprocess.run(command).returncode == 0:
                break


if __name__ == "__main__":
    main(*sys.argv[1:])
