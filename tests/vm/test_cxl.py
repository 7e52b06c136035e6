"""Studies on emulated CXL cards and on devdax. `make molecule-cxl` has the roles' own scenario."""

import contextlib
import json
import os
import re

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.vm import qemu

from tests.support.native import samples
from tests.support.vm import CHECKOUT, Guest

pytestmark = pytest.mark.long
SMALL = {"disks": 0, "nvdimm_size": "128m"}
MECHANISMS = {
    "xfs-huge-mappings",
    "dax-bypasses-page-cache",
    "libpmem-makes-no-calls",
    "psync-calls-the-kernel",
}
CARD = {"name": "card", "kind": "cxl", "serials": [1]}
CRASHES = """
rounds: 1
kernels: {stock: {}, marked: {args: fsrig_test=1}}
filesystems: [ext4-dax]
workloads:
  w:
    tool: command
    run: '[ -e /var/tmp/crashed ] || { touch /var/tmp/crashed; sync; echo c > /proc/sysrq-trigger; }'
"""


@contextlib.contextmanager
def booted(folder, **settings):
    guest = Guest(f"cxl-{os.getpid()}", folder, **SMALL, **settings)
    try:
        guest.start()
        yield guest
    finally:
        guest.machine.destroy()


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("cxl"), cxl_cards=1) as made:
        made.playbook("playbooks/provision.yml", storage_targets=[CARD], storage_erase=tokens(made, [CARD]))
        yield made


def refusal(guest, targets, playbook="playbooks/provision.yml", *arguments):
    done = guest.playbook(playbook, *arguments, check=False, storage_targets=targets)
    assert done.returncode
    return " ".join(done.stdout.split())


def tokens(guest, targets):
    """Those that provisioning asks for, which depends on the tests that came before."""
    said = guest.playbook("playbooks/provision.yml", check=False, storage_targets=targets).stdout
    return re.findall(r"erase-[0-9a-f]{12}", said)


def measure(guest, name, targets, **variables):
    guest.playbook("bench.yml", storage_targets=targets, bench_run=name, **variables)
    environment = json.loads((guest.results / name / "hosts/vm/environment.json").read_text())
    report = " ".join(" ".join(it.read_text() for it in (guest.results / name).glob("*.txt")).split())
    return samples(guest.results / name), environment["targets"], report


def measure_devdax(guest, targets, **variables):
    study = CHECKOUT / "tests/data/studies/devdax.yml"
    taken, described, report = measure(guest, "devdax", targets, bench_study=study, **variables)
    for each in taken:
        can_run = (each["filesystem"], each["point"]["ioengine"]) == ("raw", "dev-dax")
        assert each["status"] == ("ok" if can_run else "skipped"), each["reason"]
        assert not can_run or (each["proof"]["device"].startswith("/dev/dax") and each["proof"]["dax"])
    assert sum(each["status"] == "ok" for each in taken) == 4 * len(targets)
    assert "It needs a filesystem, and a devdax target takes none." in report
    return described


@pytest.mark.parametrize("study", ["dax-msync", "optane-guide"])
def test_a_shipped_study_runs_unchanged(guest, study):
    taken, _, report = measure(guest, f"whole-{study}", [CARD], bench_study=study, bench_scale="smoke")
    assert [each["reason"] for each in taken if each["status"] not in ("ok", "skipped")] == []
    assert {each["workload"] for each in taken if each["status"] == "ok"} == {it["workload"] for it in taken}
    assert "CXL persistent memory" in report and "emulated storage" in report.lower()


def test_the_region_comes_back_between_kernels_and_after_a_crash(guest):
    (study := guest.folder / "crashes.yml").write_text(CRASHES)
    taken, _, _ = measure(guest, "crashes", [CARD], bench_study=study, fsrig_allow_reboot=True)
    assert [each["status"] for each in taken] == ["crashed", "ok", "ok"]
    assert {each["kernel_name"] for each in taken[1:] if each["proof"]["dax"]} == {"stock", "marked"}


def test_pmem_fio_runs_on_the_cards_own_node(guest):
    chosen = {"bench_study": "pmem-fio", "bench_scale": "smoke"}
    # The study's one round decides nothing, so continue it as its report advises.
    assert "-e bench_run=pmem-fio -e bench_budget=" in measure(guest, "pmem-fio", [CARD], **chosen)[2]
    taken, described, report = measure(guest, "pmem-fio", [CARD], bench_budget="30m", **chosen)
    assert [each["reason"] for each in taken if each["status"] != "ok"] == []
    claims = json.loads((guest.results / "pmem-fio/claims.json").read_text())["claims"]
    assert {it["id"] for it in claims if it["verdict"] == "holds"} == MECHANISMS
    assert {tuple(each["proof"]["cpus"]) for each in taken} == {(2, 3)}
    assert described["card"]["other_cpus"]["remote"] == [0, 1]
    assert "CXL persistent memory" in report and "emulated storage" in report.lower()
    # Teardown finds the namespace although the region has gone with the power.
    guest.kill()
    guest.start()
    assert "remove namespace" in guest.playbook("playbooks/teardown.yml", storage_targets=[CARD]).stdout


def test_devdax_on_a_card_and_on_an_nvdimm(guest):
    targets = [{**CARD, "mode": "devdax"}, {"name": "dimm", "kind": "pmem", "socket": 0, "mode": "devdax"}]
    described = measure_devdax(guest, targets, storage_erase=tokens(guest, targets))
    assert [described[name]["numa_node"] for name in ("card", "dimm")] == [1, 0]
    store = "import mmap, os; mmap.mmap(os.open('{}', os.O_RDWR), 2 << 20)[:4096] = b'mine' * 1024"
    guest.run(["python3", "-c", store.format(described["dimm"]["device"])])
    said = refusal(guest, targets, "playbooks/teardown.yml")
    assert re.search(r'"dimm" \(/dev/dax\S+\) holds data with no known signature', said)
    consent = re.findall(r"erase-[0-9a-f]{12}", said)
    guest.playbook("playbooks/teardown.yml", storage_targets=targets, storage_erase=consent)
    assert guest.run("find /dev -name 'dax*'").stdout == ""


def test_interleaved_and_volatile_cards_on_debian_13(tmp_path):
    if not qemu.has_volatile_cards():
        pytest.skip("needs QEMU 8.1 or later first on PATH")
    pair = {"name": "pair", "kind": "cxl", "serials": [2, 1]}
    volatile = {"name": "expander", "kind": "cxl", "serials": [3], "mode": "devdax"}
    data, total = "/mnt/fsrig/pair/fsrig-scratch/data", "grep MemTotal /proc/meminfo"
    with booted(tmp_path, release="trixie", cxl_cards=2, cxl_volatile_cards=1) as guest:
        provision = {"storage_targets": [pair], "filesystem_recipe": "ext4-dax"}
        guest.playbook("playbooks/provision.yml", storage_erase=tokens(guest, [pair]), **provision)
        guest.run(f"head -c 1M /dev/urandom > {data} && sha256sum {data} > /root/data && sync")
        guest.run("(sleep 1; echo b > /proc/sysrq-trigger) >/dev/null 2>&1 & sleep 0")
        guest.run("sleep 30", check=False)
        guest.machine.wait(600)
        pair["serials"] = [1, 2]  # The recorded order holds.
        guest.playbook("playbooks/provision.yml", **provision)
        guest.run("sha256sum --check /root/data")

        memory = guest.run(total).stdout
        assert measure_devdax(guest, [volatile])["expander"]["cxl"]["persistent"] is False
        assert guest.run(total).stdout == memory
        guest.run("daxctl reconfigure-device --mode=system-ram --force all")
        for playbook in ("playbooks/provision.yml", "playbooks/teardown.yml"):
            assert "in use as system memory" in refusal(guest, [volatile], playbook)
        guest.run("daxctl reconfigure-device --mode=devdax --force all")
        guest.playbook("playbooks/teardown.yml", storage_targets=[pair, volatile])
