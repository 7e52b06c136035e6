"""The study fuse-passthrough, on a kernel that has passthrough and on one that has not."""

import os

import pytest

from tests.support.native import samples
from tests.support.vm import Guest

pytestmark = [pytest.mark.slow, pytest.mark.long]


def smoke(guest, target, **variables):
    asked = {"bench_study": "fuse-passthrough", "bench_scale": "smoke", "bench_run": "fuse", **variables}
    guest.playbook("bench.yml", storage_targets=[target], **asked)
    return samples(guest.results / "fuse")


def test_debian_13_measures_all_three_sides(tmp_path):
    guest = Guest(f"trixie-{os.getpid()}", tmp_path, release="trixie")
    try:
        guest.start()
        taken = smoke(guest, {"name": "ram", "kind": "brd", "size": "128m"})
    finally:
        guest.machine.destroy()
    assert [(it["status"], it["reason"]) for it in taken] == [("ok", "")] * 12
    for it in taken:
        assert ("bin/passthrough_hp" in it["proof"]["programs"]["libfuse"]) == (it["filesystem"] != "native")


def test_debian_12_says_that_it_has_no_passthrough(vm):
    target = {"name": "fuse-study", "kind": "loop", "size": "128m"}
    try:
        taken = smoke(vm, target, bench_only="rw=read;filesystem=fuse,passthrough")
    finally:
        vm.playbook("playbooks/teardown.yml", storage_targets=[target])
    found = {it["filesystem"]: it for it in taken}
    assert (found["fuse"]["status"], found["passthrough"]["status"]) == ("ok", "skipped")
    assert "This kernel has no FUSE passthrough" in found["passthrough"]["reason"]
