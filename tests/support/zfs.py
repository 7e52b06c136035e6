"""ZFS for the VM. Building its modules under emulation would take hours, so they are built natively."""

import os
import subprocess
import tempfile
from pathlib import Path

from ansible_collections.fsrig.testbed.plugins.module_utils.files import locked
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.cache import default_cache

INSTALL = (
    "sed -i '/contrib/!s/ main/ main contrib/' /etc/apt/sources.list && apt-get -q update"
    " && DEBIAN_FRONTEND=noninteractive apt-get -qy install --no-install-recommends"
)
# Takes the build root and the kernel's release.
BUILD = f"""
cp -a "$0" root && cp /etc/resolv.conf /etc/hosts root/etc/
mount -t proc proc root/proc && mount --rbind /dev root/dev
chroot root sh -ec "{INSTALL} linux-headers-$1 zfs-dkms; dkms autoinstall -k $1"
tar -cf modules.tar -C root/lib/modules "$1/updates"
"""


def modules(sysroot, release):
    """An archive of zfs-dkms's modules for that kernel, built once in a copy of the VM's build root."""
    archive = default_cache() / "vm/zfs" / f"{release}.tar"
    with locked(archive):
        if not archive.exists():
            work = Path(tempfile.mkdtemp(prefix=".new-", dir=archive.parent))
            sudo = ["sudo", "--preserve-env=http_proxy,https_proxy,no_proxy"] if os.geteuid() else []
            # In a mount namespace of its own, a killed build leaves nothing mounted.
            private = ["unshare", "--mount", "--propagation=slave"]
            try:
                subprocess.run([*sudo, *private, "sh", "-ec", BUILD, sysroot, release], cwd=work, check=True)
                (work / "modules.tar").rename(archive)
            finally:
                subprocess.run([*sudo, "rm", "-rf", "--one-file-system", work], check=True)
    return archive


def install(vm):
    """Leave the guest as a user's host is after `apt install zfs-dkms zfsutils-linux`."""
    if vm.run("modinfo zfs && command -v zpool", check=False).returncode:
        archive = modules(vm.variables["vm_sysroot"], vm.run("uname -r").stdout.strip())
        vm.put(archive, "/tmp")
        vm.run(f"tar -xf /tmp/{archive.name} -C /lib/modules && rm /tmp/{archive.name} && depmod")
        vm.run(f"{INSTALL} zfsutils-linux")
