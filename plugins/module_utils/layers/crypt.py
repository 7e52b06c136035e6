"""dm-crypt on each device below, with LUKS2 or as a plain table.

The key is random. It reaches cryptsetup on stdin or from /dev/urandom, and ends with the mapping.
"""

from __future__ import annotations

import re
import secrets
from pathlib import Path
from typing import Any, Callable, ClassVar

from ..errors import FsrigError, Invalid
from ..filesystems.base import derived_uuid
from ..linux import support, system
from ..records import LayerRecord, Target
from ..units import MIB, parse_size
from ..words import boolean, listed, one_of, quote
from .volume import MappedLayer, aligned, removal, short

# Each with the version of Linux that brought it.
FLAGS = {
    "same_cpu_crypt": (4, 0),
    "submit_from_crypt_cpus": (4, 0),
    "no_read_workqueue": (5, 9),
    "no_write_workqueue": (5, 9),
}
_NULL = "cipher_null-ecb"


def _cipher(value: object) -> str:
    # cryptsetup cannot pass on the kernel's spelling of a mode that has no IV.
    cipher = re.sub(r"^capi:ecb\((\w+)\)$", r"\1-ecb", str(value).strip())
    if not re.fullmatch(r"\w[\w:,()]*-[\w:,()-]+", cipher, re.ASCII):
        raise FsrigError(f"{quote(value)} is not a cipher with its mode. Write one such as aes-xts-plain64.")
    return cipher


def _key_size(value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", str(value).strip()) or int(str(value)) % 8:
        raise FsrigError(f"{quote(value)} is not a key size. Write it in bits, such as 256 or 512.")
    return int(str(value))


def _sector_size(value: object) -> int:
    return int(one_of("512", "1024", "2048", "4096")(parse_size(value)))


def _flags(value: object) -> list[str]:
    words = value if isinstance(value, (list, tuple)) else re.findall(r"[^\s,]+", str(value or ""))
    return sorted(set(map(one_of(*FLAGS), words)))


class Crypt(MappedLayer):
    name = "crypt"
    keys: ClassVar[dict[str, Callable[[object], object]]] = {
        "format": one_of("luks2", "plain"),
        "cipher": _cipher,
        "key_size": _key_size,
        "sector_size": _sector_size,
        "flags": _flags,
        "discards": boolean,
    }
    packages: ClassVar = ["cryptsetup-bin", "dmsetup"]
    drivers = ("dm_mod", "dm_crypt", "xts", "cbc", "ecb", "essiv", "crypto_null", "algif_skcipher")
    loses_data = True

    @classmethod
    def complete(cls, given: dict[str, Any]) -> dict[str, Any]:
        """cryptsetup's own defaults depend on its version and on the device, so every one is set."""
        cipher = given.get("cipher", "aes-xts-plain64")
        settings = {
            "format": "plain" if cipher == _NULL else "luks2",
            "cipher": cipher,
            "key_size": 0 if cipher == _NULL else 512 if "xts" in cipher else 256,
            "sector_size": 512,
            "flags": [],
            "discards": False,
            **given,
        }
        if cipher == _NULL and (settings["format"] != "plain" or settings["key_size"]):
            raise FsrigError("the null cipher has no key and no LUKS header. Remove `format` and `key_size`.")
        if cipher != _NULL and not settings["key_size"]:
            raise FsrigError(f"{cipher} needs a key. Give a `key_size` such as 256, or remove it.")
        return settings

    @classmethod
    def study_only(cls, settings: Any) -> str | None:
        return "would be encrypted with a key that is stored nowhere, so a reboot would lose your files"

    @classmethod
    def obstacle(cls, settings: Any, target: Target) -> str | None:
        if not support.has_target("crypt", "dm_crypt"):
            return "this kernel has no dm-crypt. Boot one that has, or leave it out."
        running = tuple(map(int, re.findall(r"\d+", system.release())[:2]))
        if lacking := [flag for flag in settings["flags"] if running < FLAGS[flag]]:
            since = ".".join(map(str, max(FLAGS[flag] for flag in lacking)))
            return f"dm-crypt has {listed(lacking)} only from Linux {since}. Boot a newer kernel."
        return None

    @classmethod
    def above(cls, settings: Any, target: Target) -> Target:
        return {**target, "size": max(target["size"] - _offset(settings, target), 0), "dax": False}

    @classmethod
    def plan(cls, settings: Any, below: LayerRecord, target: Target) -> LayerRecord:
        names = [f"fsrig-{short(below)}-crypt{number}" for number, _ in enumerate(below["devices"])]
        table = [f"--cipher={settings['cipher']}", f"--sector-size={settings['sector_size']}"]
        table += [f"--key-size={settings['key_size']}"] if settings["key_size"] else []
        table.append(f"--offset={_offset(settings, target) // 512}")
        flags = [f"--perf-{flag}" for flag in settings["flags"]]
        flags += ["--allow-discards"] if settings["discards"] else []
        # The passphrase is random, so deriving the key need not be slow. One small key slot is quick to fill.
        header = ["--pbkdf=pbkdf2", "--pbkdf-force-iterations=1000"]
        header += ["--luks2-keyslots-size=512k"]
        commands, labels = [], {}
        for device, name in zip(below["devices"], names):
            if settings["format"] == "plain":
                how = ["--type=plain", "--key-file=/dev/urandom", *table]
            else:
                how, labels[device] = ["--type=luks2", "--key-file=-"], derived_uuid(below["uuid"], name)
                commands.append(
                    [
                        "cryptsetup",
                        "luksFormat",
                        "--batch-mode",
                        *how,
                        *table,
                        *header,
                        f"--uuid={labels[device]}",
                        device,
                    ]
                )
            commands.append(["cryptsetup", "open", *how, *flags, device, name])
        devices = [f"/dev/mapper/{name}" for name in names]
        return {
            "settings": settings,
            "commands": commands,
            "labels": labels,
            "down_commands": [removal(names)],
            "devices": devices,
        }

    def names(self) -> list[str]:
        return [Path(path).name for path in self.record["devices"]]

    def up(self, is_new: bool) -> None:
        if not is_new:
            raise FsrigError(f"{self.subject} cannot be opened again, because its key was stored nowhere.")
        passphrase = secrets.token_hex(32)
        for command in self.record["commands"]:
            self.run(command, stdin=passphrase if "--key-file=-" in command else "")

    def prove(self) -> None:
        """cryptsetup leaves out, with no error, some options that the kernel lacks."""
        settings = self.record["settings"]
        wanted = {settings["cipher"], f"a key of {settings['key_size']} bits", *settings["flags"]}
        wanted |= {"allow_discards"} if settings["discards"] else set()
        wanted |= {f"sector_size:{settings['sector_size']}"} - {"sector_size:512"}
        for name in self.names():
            kind, *words = self.mapping("table", name)
            if kind != "crypt":
                raise Invalid(f"/dev/mapper/{name} is a {kind} device, and not dm-crypt.")
            cipher, key, _, _, _, *options = words
            # A key in the kernel's keyring is shown as :BYTES:TYPE:NAME, and no key as one character.
            bits = int(key.split(":")[1]) * 8 if key.startswith(":") else len(key) // 2 * 8
            found = {cipher, f"a key of {bits} bits", *options[1:]}
            said = [f"lacks {it}" for it in sorted(wanted - found)] + [
                f"has {it}" for it in sorted(found - wanted)
            ]
            if said:
                raise Invalid(f"/dev/mapper/{name} is not as the recipe says: it {listed(said)}.")


def _offset(settings: Any, target: Target) -> int:
    """Where the data starts. With the null cipher, a label at 0 would show on the device below too."""
    is_luks, is_null = settings["format"] == "luks2", settings["cipher"] == _NULL
    return aligned(MIB if is_luks or is_null else 0, target)
