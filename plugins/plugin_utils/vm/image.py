"""The guest's disk image and build root, made from Debian's packages and cached by their inputs."""

import hashlib
import json
import shlex
import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import locked
from ...module_utils.process import run
from ...module_utils.units import GIB, MIB
from ..builds.debian import KEYRING
from ..builds.sysroot import as_root, remove
from .settings import Settings

SYSTEM = (
    "linux-image-amd64 initramfs-tools zstd grub-pc-bin grub2-common systemd-sysv dbus udev kmod e2fsprogs "
    "iproute2 procps openssh-server sudo python3 python3-apt"
)
TOOLS = (
    "xfsprogs btrfs-progs ndctl mdadm lvm2 cryptsetup-bin fdisk strace linux-perf libpmem1 libnuma1 "
    "kyotocabinet-utils bonnie++ sysbench xz-utils"
)
SERVER = "grub-efi-amd64-bin mtools libpam-systemd locales util-linux-locales"
LIBAIO = {"bullseye": "libaio1", "bookworm": "libaio1", "trixie": "libaio1t64"}
COMPILERS = (
    "gcc g++ libc6-dev make pkg-config patch xz-utils bzip2 libpmem-dev libaio-dev libnuma-dev zlib1g-dev "
    "libkyotocabinet-dev"
)
UNUSED = (
    "/usr/share/doc/*",
    "/usr/share/locale/*",
    "*/modules/*/kernel/sound/*",
    *(f"*/modules/*/kernel/drivers/{kind}/*" for kind in ("gpu", "media", "net/wireless", "net/ethernet")),
)
HOOKS = Path(__file__).resolve().parents[3] / "roles/vm/files"
DISK_SIZE = 8 * GIB
ROOT_UUID = "f5219000-0000-4000-8000-000000000001"
SECTOR = 512


def mirror() -> list[str]:
    """This machine's Debian mirror, or nothing where it has none, which leaves mmdebstrap its default."""
    listed = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"])
    return sorted(uri for uri in listed.stdout.split() if uri.startswith("http://"))[:1]


def prepare(cache: Path, settings: Settings, say: Callable[[str], None]) -> Path:
    """Build the disk image and, side by side with it, the build root. Returns the image's folder."""
    with ThreadPoolExecutor() as pool:
        root = None if settings.bare else pool.submit(sysroot, cache, settings.release, say)
        disk = disk_image(cache, settings, say)
        if root:
            root.result()
    return disk


def disk_image(cache: Path, settings: Settings, say: Callable[[str], None]) -> Path:
    """The folder with `disk.raw` and its `vmlinuz`."""
    release, hooks = settings.release, sorted(HOOKS.glob("*.sh"))
    packages = SYSTEM if settings.bare else f"{SYSTEM} {TOOLS} {LIBAIO[release]}"
    if settings.server:
        hooks += sorted(HOOKS.glob("server/*.sh"))
        return _cached(cache, f"{release}-server", release, f"{packages} {SERVER}", say, hooks, _pack_server)
    label = f"{release}-{'bare' if settings.bare else 'disk'}"
    return _cached(cache, label, release, packages, say, hooks, _pack)


def sysroot(cache: Path, release: str, say: Callable[[str], None]) -> Path:
    """An unpacked root of the guest's release, in which its programs are built at native speed."""
    return _cached(cache, f"{release}-sysroot", release, COMPILERS, say) / "root"


def _cached(
    cache: Path,
    label: str,
    release: str,
    packages: str,
    say: Callable[[str], None],
    hooks: Sequence[Path] = (),
    pack: Callable[[Path, Path], None] | None = None,
) -> Path:
    sources = mirror()
    inputs = [release, packages, sources, UNUSED, DISK_SIZE, ROOT_UUID, [hook.read_text() for hook in hooks]]
    folder = cache / "vm/images" / f"{label}-{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]}"
    with locked(folder):
        if folder.exists():
            return folder
        if not KEYRING.exists():
            raise FsrigError("The VM is built from Debian's packages. Install debian-archive-keyring.")
        say(f"Building {folder}. This takes a few minutes, once.")
        partial = folder.with_name(f".{folder.name}.partial")
        remove(partial)
        partial.mkdir()
        try:
            _bootstrap(partial / "root", release, packages, sources, hooks)
            if pack:
                (partial / "vmlinuz").write_bytes(next(partial.glob("root/boot/vmlinuz-*")).read_bytes())
                pack(partial / "root", partial / "disk.raw")
                remove(partial / "root")
            partial.rename(folder)
        finally:
            remove(partial)
    return folder


def _bootstrap(root: Path, release: str, packages: str, sources: list[str], hooks: Sequence[Path]) -> None:
    options = [
        "--mode=root",
        "--variant=apt",
        "--architectures=amd64",
        f"--keyring={KEYRING}",
        f"--include={packages}",
        '--aptopt=Acquire::Languages "none"',
        '--aptopt=Acquire::Retries "3"',
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in UNUSED),
        *(f'--{hook.stem}-hook=sh {shlex.quote(str(hook))} "$1" {ROOT_UUID}' for hook in hooks),
    ]
    # In a mount namespace of its own, a build that is killed leaves no /dev or /proc mounted in the cache.
    as_root("unshare", "--mount", "--propagation=slave", "mmdebstrap", *options, release, root, *sources)


def _pack(root: Path, disk: Path) -> None:
    """Make a bootable disk of the unpacked root, with no loop device."""
    grub = root / "boot/grub/i386-pc"
    with disk.open("wb") as stream:
        stream.truncate(DISK_SIZE)
    _mkfs(disk, MIB, DISK_SIZE - MIB, root, "-U", ROOT_UUID)
    with disk.open("r+b") as stream:
        stream.write(boot_sector((grub / "boot.img").read_bytes()) + (grub / "core.img").read_bytes())


def _pack_server(root: Path, disk: Path) -> None:
    """Add /boot and the root volume to the disk that server/customize.sh has laid out."""
    as_root("mv", root / disk.name, disk)
    _mkfs(disk, 64 * MIB, 448 * MIB, root / "boot", "-L", "boot")
    as_root("find", root / "boot", "-mindepth", "1", "-delete")
    _mkfs(disk, 513 * MIB, 6 * GIB, root, "-U", ROOT_UUID)


def _mkfs(disk: Path, offset: int, size: int, content: Path, *options: str) -> None:
    features = "^metadata_csum_seed,^orphan_file"  # Some builds of GRUB 2.06 cannot read these.
    layout = ["-E", f"offset={offset}", disk, f"{size // 1024}k"]
    as_root("mkfs.ext4", "-qF", *options, "-O", features, "-d", content, *layout)


def boot_sector(code: bytes) -> bytes:
    """GRUB's first stage, which loads the sectors after it, and one partition from 1 MiB to the end."""
    by_lba = b"\xfe\xff\xff"
    partition = struct.pack(
        "<B3sB3sII", 0x80, by_lba, 0x83, by_lba, MIB // SECTOR, (DISK_SIZE - MIB) // SECTOR
    )
    return code[:440] + b"frig\0\0" + partition.ljust(64, b"\0") + b"\x55\xaa"
