"""A stack of four layers is killed at every step of its build and of its teardown, beside a bystander."""

import itertools
import os
import random
import re

import pytest

from tests.support.storage_guest import HOME, storage_in

pytestmark = [pytest.mark.slow, pytest.mark.long]
SEED = int(os.environ.get("FSRIG_TEST_SEED", "1"))
MIRROR = {"md": {"level": 1}}
STACKS = {
    "encrypted": {"type": "ext4", "count": 2, "under": [MIRROR, "crypt", "lvm"]},
    "reopened": {"type": "ext4", "count": 2, "under": [MIRROR, {"lvm": {"thin": True}}], "over": ["overlay"]},
}
NO_BACKUPS = "--config 'backup {backup=0 archive=0}'"
EDGE = "bs=1M count=8 iflag=direct status=none"


class Host:
    """Two disks for fsrig, and two of a bystander: one with a filesystem, and one with a volume group."""

    def __init__(self, storage, disks):
        self.storage, self.disks, self.theirs = storage, disks[:2], disks[2:4]
        self.target = {"name": "pair", "kind": "disk", "devices": self.disks}
        self.names = set()
        storage.sh(f"for d in {' '.join(disks[:4])}; do blkdiscard -f $d 2>&1; done")
        storage.sh(
            f"mkfs.ext4 -q -L home {self.theirs[0]} 8m; vgcreate {NO_BACKUPS} bystander {self.theirs[1]}"
        )
        storage.sh(f"lvcreate {NO_BACKUPS} -y -L4m -n home bystander; mkfs.ext2 -q /dev/bystander/home; sync")
        self.survey()
        self.before, self.writes = self.bystander()

    def survey(self):
        result = self.storage.call("storage", targets=[self.target])
        assert "refusal" not in result, result
        self.devices = result["devices"]

    def bystander(self):
        """Its bytes and its active volume; and its disks' counters of writes and discards."""
        each = f"for d in {' '.join(self.theirs)}; do"
        content = f"{each} dd if=$d {EDGE}; done | cksum; dmsetup table bystander-home | cut -d' ' -f1-3"
        counters = f"{each} awk '{{print $7, $14}}' /sys/block/$(basename $(realpath $d))/stat; done"
        return self.storage.sh(f"{content}; echo ,; {counters}").split(",")

    def _call(self, step, **params):
        result = self.storage.call(step, **params)
        state = self.storage.sh(f"cat {HOME}/state/targets/pair.json 2>/dev/null || true")
        self.names.update(re.findall(r'"uuid": ?"(\w{8})', state))
        return result

    def build(self, recipe, **params):
        return self._call(
            "filesystem", devices=self.devices, recipe=recipe, fresh=True, claim_others=True, **params
        )

    def tear_down(self, **params):
        return self._call("unmount", **params)

    def check(self, context):
        """Nothing of the stack is left, the disks are still fsrig's, and the bystander is as it was."""
        holders = (
            f"for d in {' '.join(self.disks)}; do ls /sys/block/$(basename $(realpath $d))/holders; done"
        )
        assert not self.storage.sh(f"{holders}; grep {HOME} /proc/mounts || true"), context
        listed = self.storage.sh(
            "find /etc/mdadm* /etc/lvm /dev/mapper; cat /etc/fstab /etc/mdadm/mdadm.conf"
        )
        assert not [name for name in self.names if name in listed], context
        labels = self.storage.sh(f"wipefs -n -i -O TYPE,LABEL {' '.join(self.disks)}")
        assert labels.split() == ["ext2", "fsrig"] * 2, context
        assert self.bystander() == [self.before, self.writes], context


def passes(result, context):
    assert "refusal" not in result and "killed" not in result, (context, result)


@pytest.fixture
def host(vm):
    disks = vm.variables["vm_spare_disks"]
    with storage_in(vm) as storage:
        try:
            host = Host(storage, disks)
            passes(host.build(STACKS["reopened"]), "first build")
            passes(host.tear_down(), "first teardown")
            yield host
        finally:
            storage.teardown()
            vm.run(
                "vgchange -an bystander; rm -f /etc/lvm/backup/bystander /etc/lvm/archive/bystander_*",
                check=False,
            )
            vm.run(f"for d in {' '.join(disks[:4])}; do blkdiscard -f $d; done")


@pytest.mark.parametrize("name", STACKS)
def test_a_kill_at_any_step_is_unwound_with_no_token(host, name):
    """After each kill, the seed chooses between a teardown and a resume, which builds the stack anew."""
    recipe, chance, killed = STACKS[name], random.Random(f"{SEED} {name}"), {"build": [], "teardown": []}
    for at in itertools.count(1):
        built = host.build(recipe, kill_at=at)
        context = (SEED, at, built.get("killed"))
        if "killed" in built:
            killed["build"].append(built["killed"])
            if chance.random() < 0.5:
                passes(host.tear_down(), context)
                host.check(context)
            passes(host.build(recipe), context)
        else:
            passes(built, context)
        gone = host.tear_down(kill_at=at)
        context += (gone.get("killed"),)
        print(context, flush=True)
        if "killed" in gone:
            killed["teardown"].append(gone["killed"])
            if chance.random() < 0.5:
                passes(host.build(recipe), context)
            passes(host.tear_down(), context)
        else:
            passes(gone, context)
        host.check(context)
        if "killed" not in built and "killed" not in gone:
            break
    assert {"wipefs", "mdadm", "lvm", "mkfs.ext4", "mount"} <= {it.split()[0] for it in killed["build"]}
    assert {"umount", "dmsetup", "mdadm", "mkfs.ext2"} <= {it.split()[0] for it in killed["teardown"]}


def cuts():
    """While the key is in use, while the stack can be reopened, and in the teardown."""
    chance = random.Random(SEED)
    late = ("lvm vgcreate", "lvm lvcreate", "mkfs.ext4", "mount")
    return [
        ("encrypted", "build", chance.choice(("cryptsetup open", *late))),
        ("reopened", "build", chance.choice((*late, "install"))),
        (
            chance.choice(list(STACKS)),
            "teardown",
            chance.choice(("umount", "dmsetup remove", "mdadm --stop")),
        ),
    ]


def test_a_power_cut_is_unwound_with_no_token(vm, host):
    for context in cuts():
        name, phase, command = context
        if phase == "teardown":
            passes(host.build(STACKS[name]), context)
            assert host.tear_down(kill_at=command)["killed"].startswith(command)
        else:
            assert host.build(STACKS[name], kill_at=command)["killed"].startswith(command)
        vm.kill()
        host.storage.close()
        vm.start()

        # An initramfs reads no file that fsrig writes, and may assemble the array. It must stay read-only.
        host.storage.sh("udevadm settle")
        found = host.storage.sh(f"lsblk -nro NAME,TYPE {' '.join(host.disks)}").split()
        arrays = {name for name in found if name.startswith("md")}
        states = [host.storage.sh(f"cat /sys/block/{it}/md/array_state") for it in arrays]
        print(context, found, states, flush=True)
        assert not {"lvm", "crypt"} & set(found) and set(states) <= {"read-auto", "inactive"}, context

        host.writes = "\n0 0\n0 0"
        host.survey()
        if name == "reopened":
            passes(host.build(STACKS[name]), context)
        passes(host.tear_down(), context)
        host.check(context)
