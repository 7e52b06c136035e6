"""The versions of a run's programs and libraries, against what the loader and the package manager say."""

import hashlib
import os
import re
import shutil
import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import facts, software


def said(*argv):
    return subprocess.run(argv, capture_output=True, text=True).stdout


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs dpkg")
def test_each_library_that_a_program_loads_has_its_version(tmp_path, monkeypatch):
    (tmp_path / "mine").write_text("#!/bin/sh\n")
    (tmp_path / "mine").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    found = software.versions("Debian", ["no-such-package"], ["mount", "sh", "mine", "no-such-program"])
    libraries = re.findall(r"(\S+) => /", said("ldd", shutil.which("mount")))
    assert "libmount.so.1" in libraries
    owners = re.findall(r"(?m)^(lib[^:\s]+):", said("dpkg-query", "-S", *(f"*/{it}" for it in libraries)))
    for name in {"mount", "dash", *owners} - {
        it for it in owners if it.endswith(("-i386", "-x32", "-cross"))
    }:
        assert found[name] == said("dpkg-query", "-Wf", r"${Version}\n", name).split()[0]
    checksum = hashlib.sha256(b"#!/bin/sh\n").hexdigest()[:16]
    assert {name: it for name, it in found.items() if " " in name} == {
        "mine (not from a package)": f"SHA-256 {checksum}"
    }
    assert "dpkg" not in found


def test_libraries_and_metapackages_are_followed_and_nothing_else():
    listing = (
        "installed\tpostgresql\t15+248\t,postgresql-15, debconf (>= 0.5) | debconf-2.0\t\tdatabase\n"
        "installed\tpostgresql-15\t15.6-0\tlibc6 (>= 2.34),tzdata, libz:any | libgone\t\tdatabase\n"
        "installed\tlibc6\t2.36-9\t,\t\tlibs\n"
        "installed\tzlib-ng\t2.1\t,libc6\tlibz (= 1.2)\tuniverse/libs\n"
        "config-files\tlibgone\t1\t,\t\tlibs\n"
        "installed\ttzdata\t2024a\t,\t\tlocalization\n"
        "installed\tdebconf\t1.5\t,\tdebconf-2.0\tadmin\n"
        # As rpm prints them.
        "installed\tndctl\t78-2.el9\t/bin/sh,libndctl.so.6(LIBNDCTL_1)(64bit),\tndctl,\t\n"
        "installed\tnd-libs\t78-2.el9\t\tlibndctl.so.6(LIBNDCTL_1)(64bit),\t\n"
        "installed\tbash\t5.1-9.el9\t\t/bin/sh,\t\n"
    )
    found = software.with_libraries(software.parse(listing), ["postgresql", "ndctl"])
    assert set(found) == {"postgresql", "postgresql-15", "libc6", "zlib-ng", "ndctl", "nd-libs"}


def test_a_package_with_pending_triggers_is_not_taken_for_one_that_fsrig_added(monkeypatch):
    listing = (
        "triggers-pending libc-bin 2.36\ninstalled fio 3.33\nconfig-files lvm2 2.03\nnot-installed mdadm\n"
    )
    monkeypatch.setattr(facts, "run", lambda argv: subprocess.CompletedProcess(argv, 0, listing))
    assert facts._packages("Debian") == {"libc-bin": "2.36", "fio": "3.33"}
