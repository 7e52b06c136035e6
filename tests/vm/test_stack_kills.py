"""A stack of four layers is killed at every step of its build and of its teardown, beside a bystander."""

import functools
import os
import random
import re

import pytest

from tests.support.storage import token_in
from tests.support.storage_guest import HOME, storage_in

pytestmark = [pytest.mark.slow, pytest.mark.long]
SEED = int(os.environ.get("FSRIG_TEST_SEED", "1"))
MIRROR = {"md": {"level": 1}}
EXT4 = {"type": "ext4", "count": 2, "mkfs": "-N 256 -J size=4"}
STACKS = {
    "encrypted": {**EXT4, "under": [MIRROR, "crypt", "lvm"]},
    "reopened": {**EXT4, "under": [MIRROR, {"lvm": {"thin": True}}], "over": ["overlay"]},
}
NO_BACKUPS = "--config 'backup {backup=0 archive=0}'"


class Host:
    """Two disks for fsrig, and two of a bystander: one with a filesystem, and one with a volume group."""

    def __init__(self, storage, disks):
        self.storage, self.disks, self.theirs = storage, disks[:2], disks[2:4]
        self.target = {"name": "pair", "kind": "disk", "devices": self.disks}
        self.names = set()
        storage.sh(
            f"""for d in {" ".join(disks[:4])}; do blkdiscard -f $d; done
            for d in {" ".join(self.disks)} {self.theirs[0]}; do mkfs.ext4 -q -L home $d 4m; done
            vgcreate {NO_BACKUPS} bystander {self.theirs[1]}
            lvcreate {NO_BACKUPS} -y -L4m -n home bystander
            mkfs.ext2 -q /dev/bystander/home; sync -f {HOME}"""
        )
        self.content = self.their_content()
        self.erase = token_in(storage.call("storage", targets=[self.target])["refusal"])
        self.survey()
        # fsrig's only token: from here on the disks have its label.
        passes(self.build({"type": "none", "count": 2}), "first build")
        passes(self.tear_down(), "first teardown")
        self.erase = None

    def survey(self):
        """Once for each boot, since the disks' names and counters change."""
        passes(result := self.storage.call("storage", targets=[self.target], erase=self.erase), "survey")
        self.devices = result["devices"]
        self.folders = [
            f"/sys/block/{path.split('/')[-1]}"
            for path in self.storage.sh(f"realpath {' '.join([*self.disks, *self.theirs])}").split()
        ]
        self.state = self.their_state()

    def their_content(self):
        reads = (f"dd if={it} bs=1M count=5 iflag=direct status=none" for it in self.theirs)
        return self.storage.sh(f"({'; '.join(reads)}) | cksum")

    def their_state(self):
        """The kernel's count of sectors written and discarded on their disks, and their active volume."""
        stats = " ".join(f"{it}/stat" for it in self.folders[2:])
        return self.storage.sh(f"awk '{{print $7, $14}}' {stats}; cat {self.folders[3]}/holders/*/dm/name")

    def _call(self, step, **params):
        result = self.storage.call(step, erase=self.erase, **params)
        state = self.storage.sh(f"cat {HOME}/state/targets/pair.json || true")
        self.names.update(re.findall(r'"uuid": "(\w{8})', state))
        return result

    def build(self, recipe, **params):
        params.update(devices=self.devices, recipe=recipe, fresh=True, claim_others=True)
        return self._call("filesystem", **params)

    def tear_down(self, **params):
        return self._call("unmount", **params)

    def check(self, context):
        """Nothing of the stack is left, the disks are still fsrig's, and nothing wrote to the bystander's."""
        places = " ".join(f"{it}/holders" for it in self.folders[:2])
        listed = self.storage.sh(
            f"find {places} /etc/mdadm* /etc/lvm /dev/mapper; cat /proc/mounts /etc/fstab"
        )
        assert not [it for it in (*self.names, "/holders/", HOME) if it in listed], context
        labels = self.storage.sh(f"wipefs -n -i -O TYPE,LABEL {' '.join(self.disks)}")
        assert labels.split() == ["ext2", "fsrig"] * 2, context
        assert self.their_state() == self.state and "bystander-home" in self.state, context


def passes(result, context):
    assert "refusal" not in result and "killed" not in result, (context, result)


@pytest.fixture
def host(vm):
    disks = vm.variables["vm_spare_disks"]
    with storage_in(vm) as storage:
        try:
            yield (host := Host(storage, disks))
            assert host.their_content() == host.content
        finally:
            storage.teardown()
            vm.run("vgchange -an bystander; rm -f /etc/lvm/*/bystander*", check=False)
            vm.run(f"for d in {' '.join(disks[:4])}; do blkdiscard -f $d; done")


@pytest.mark.parametrize("name", STACKS)
def test_a_kill_at_any_step_is_unwound_with_no_token(host, name):
    """After each kill, the seed chooses between a teardown and a resume, which builds the stack anew."""
    chance, killed = random.Random(f"{SEED} {name}"), {"build": [], "teardown": []}
    work = {"build": functools.partial(host.build, STACKS[name]), "teardown": host.tear_down}
    left, phase = set(work), "build"
    while left:
        result = work[phase](**({"kill_at": len(killed[phase]) + 1} if phase in left else {}))
        context = (SEED, phase, len(killed[phase]) + 1, result.get("killed", "")[:60])
        print(context, flush=True)
        if "killed" in result:
            killed[phase].append(result["killed"])
            phase = chance.choice(list(work))
            result = work[phase]()
        else:
            left.discard(phase)
        passes(result, context)
        if phase == "teardown":
            host.check(context)
        phase = "teardown" if phase == "build" else "build"
    passes(host.tear_down(), "the end")
    host.check("the end")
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
        host.storage.sh("timeout 120 sh -c 'until [ -e /dev/bystander/home ]; do sleep 1; done'")
        host.storage.sh("udevadm settle")
        found = host.storage.sh(f"lsblk -nro NAME,TYPE {' '.join(host.disks)}").split()
        arrays = {name for name in found if name.startswith("md")}
        states = [host.storage.sh(f"cat /sys/block/{it}/md/array_state") for it in arrays]
        print(context, found, states, flush=True)
        assert not {"lvm", "crypt"} & set(found) and set(states) <= {"read-auto", "inactive"}, context

        host.survey()
        assert host.state.split()[:4] == ["0"] * 4 and host.their_content() == host.content, context
        if name == "reopened":
            passes(host.build(STACKS[name]), context)
        passes(host.tear_down(), context)
        host.check(context)
