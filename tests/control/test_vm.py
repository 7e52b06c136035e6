import os

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.files import write_json
from ansible_collections.fsrig.testbed.plugins.plugin_utils.vm import image, qemu
from ansible_collections.fsrig.testbed.plugins.plugin_utils.vm.machine import Machine
from ansible_collections.fsrig.testbed.plugins.plugin_utils.vm.settings import Settings


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"memory": "512m"}, "at least 1 GiB"),
        ({"nvdimm_size": "2050m"}, "multiple of 16 MiB"),
        ({"cores": 0}, "from 1 to 64"),
        ({"cxl_size": "384m"}, "multiple of 256 MiB"),
        ({"cxl_volatile_cards": 1}, "release trixie"),
        ({"release": "sid"}, "bullseye, bookworm, trixie"),
    ],
)
def test_bad_settings_are_refused(typed, said):
    with pytest.raises(FsrigError, match=said):
        Settings.parse(typed)


@pytest.mark.parametrize("name", ["", "..", "../images", "a b"])
def test_a_name_cannot_lead_out_of_the_cache(tmp_path, name):
    with pytest.raises(FsrigError, match="cannot name a VM"):
        Machine(name, tmp_path)


def test_an_instance_is_not_passed_off_as_another(tmp_path):
    machine = Machine("one", tmp_path)
    write_json(machine.folder / "instance.json", {"settings": vars(Settings())})
    with pytest.raises(FsrigError, match=r"disks 6, not 2.*destroy --name one"):
        machine.up(Settings(disks=2))


def test_a_stale_pid_is_not_taken_for_qemu(tmp_path):
    machine = Machine("one", tmp_path)
    machine.folder.mkdir(parents=True)
    (machine.folder / "pid").write_text(str(os.getpid()))
    assert machine.pid is None
    assert machine.destroy() and not machine.destroy()


@pytest.fixture
def probe(tmp_path, monkeypatch):
    """Asks for the obstacle, with a script in QEMU's place and a made-up processor."""

    def ask(guest="echo Unable to mount root fs", flags="fpu vmx", **environment):
        stand_in = tmp_path / "qemu"
        stand_in.write_text(f"#!/bin/sh\necho >> {tmp_path}/probes\n{guest}\n")
        stand_in.chmod(0o755)
        (tmp_path / "cpuinfo").write_text(f"flags : {flags}\n")
        monkeypatch.setattr(qemu, "QEMU", str(stand_in))
        monkeypatch.setattr(qemu.facts, "CPUINFO", tmp_path / "cpuinfo")
        monkeypatch.setattr(qemu.os, "access", lambda *_: True)
        monkeypatch.setattr(qemu.os, "environ", environment)
        return qemu.why_not_kvm(tmp_path, tmp_path / "vmlinuz")

    return ask


def test_kvm_is_used_where_a_guest_boots_and_is_probed_once(probe, tmp_path):
    assert probe() == probe() == ""
    assert (tmp_path / "probes").read_text() == "\n"


def test_kvm_is_not_used_where_a_guest_hangs(probe, monkeypatch):
    monkeypatch.setattr(qemu, "PROBE_SECONDS", 0.1)
    assert "does not boot" in probe("exec sleep 60")


def test_a_control_node_that_is_a_guest_probes_only_when_told_to(probe, tmp_path):
    assert "FSRIG_KVM=1" in probe(flags="fpu hypervisor")
    assert "FSRIG_KVM=1" in probe(flags="fpu hypervisor", FSRIG_KVM="0")
    assert "FSRIG_NO_KVM" in probe(FSRIG_KVM="1", FSRIG_NO_KVM="1")
    assert not (tmp_path / "probes").exists()
    assert probe(flags="fpu hypervisor", FSRIG_KVM="1") == ""


def test_a_build_is_kept_until_its_inputs_change_and_a_failed_one_is_not(tmp_path, monkeypatch):
    built = []

    def bootstrap(root, release, packages, sources, hooks):
        built.append(packages)
        if packages == "broken":
            raise FsrigError("no such package")
        root.mkdir()

    monkeypatch.setattr(image, "_bootstrap", bootstrap)
    monkeypatch.setattr(image, "as_root", lambda *argv: image.run(argv))
    monkeypatch.setattr(image, "mirror", list)
    monkeypatch.setattr(image, "KEYRING", tmp_path)
    first = image.sysroot(tmp_path, "bookworm", print)
    assert image.sysroot(tmp_path, "bookworm", print) == first and len(built) == 1
    monkeypatch.setattr(image, "COMPILERS", "broken")
    with pytest.raises(FsrigError):
        image.sysroot(tmp_path, "bookworm", print)
    assert [path for path in (tmp_path / "vm/images").iterdir() if path.is_dir()] == [first.parent]
