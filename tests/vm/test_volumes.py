"""dm-crypt, LVM and md under a filesystem, each checked with the kernel's counters or on the disk itself."""

import json
import re

import pytest

from tests.support.storage import token_in
from tests.support.storage_guest import HOME, storage_in

MIB = 2**20
BLOCK = {"fresh": True, "claim_others": True}
MIRROR = {"md": {"level": 1}}
KEPT = {"count": 2, "under": [MIRROR, {"lvm": {"thin": True}}]}
long = pytest.mark.long


@pytest.fixture(scope="module")
def storage(vm):
    with storage_in(vm) as storage:
        yield storage


class Pair:
    """A target of two small devices."""

    def __init__(self, storage):
        self.storage, self.disks = storage, storage.loops(2, "128M")
        self.target = {"name": "pair", "kind": "disk", "devices": self.disks}
        self.devices = storage.call("storage", targets=[self.target])["devices"]
        self.names = set()

    def attempt(self, recipe, **params):
        return self.storage.call(
            "filesystem", devices=self.devices, recipe={"type": "ext4", **recipe}, **params
        )

    def build(self, recipe, **params):
        result = self.attempt(recipe, **params)
        assert "refusal" not in result, result
        self.mounted = result["mounted"]["pair"]
        self.names.add(self.mounted["uuid"][:8])
        return self.mounted

    def sample(self, script):
        return self.storage.call(
            "sample", mounted=self.mounted, script=f"cd {self.mounted['scratch']}; {script}"
        )

    def traffic(self, script):
        """The MiB that each disk read and wrote while the script ran as a sample."""
        stat = "cat " + " ".join(f"/sys/block/{it.split('/')[-1]}/stat" for it in self.disks)
        result = self.sample(f"udevadm settle; {stat}; {script}; {stat}")
        assert result.get("code") == 0, result
        rows = [
            [int(line.split()[at]) * 512 / MIB for at in (2, 6)] for line in result["output"].splitlines()
        ]
        return [
            [new - old for old, new in zip(*both, strict=True)]
            for both in zip(rows[:2], rows[2:], strict=True)
        ]

    def holders(self):
        return self.storage.sh("; ".join(f"ls /sys/block/{it.split('/')[-1]}/holders" for it in self.disks))

    def shut_down(self):
        """By hand, as a reboot does."""
        commands = [it for layer in self.mounted["layers"] for it in layer.get("down_commands", [])]
        self.storage.sh(f"umount {self.mounted['path']}; udevadm settle")
        for command in reversed(commands):
            self.storage.sh(" ".join(f"'{word}'" for word in command))


@pytest.fixture
def pair(storage):
    pair = Pair(storage)
    yield pair
    assert "refusal" not in (result := storage.teardown()), result
    assert not pair.holders()
    assert not re.search("|".join(pair.names) or "$.", storage.sh("find /etc/mdadm* /etc/lvm /dev/mapper"))


def write(size, more=""):
    return f"dd if=/dev/zero of=file bs=1M count={size} oflag=direct conv=notrunc,fsync status=none {more}"


def test_a_mirror_writes_each_byte_twice(pair):
    device = pair.build({"count": 2, "under": [MIRROR]}, **BLOCK)["device"]
    for read, written in pair.traffic(write(8)):
        assert read < 0.5 and 8 <= written < 8.5
    pair.storage.sh(f"mdadm {device} --fail {pair.disks[1]} 2>&1")
    assert "has lost a member" in pair.sample("true")["invalid"]


def test_a_snapshots_first_write_reads_once_and_writes_twice(pair):
    pair.build({"under": [{"lvm": {"snapshot": "10%", "chunk": "64k"}}]}, **BLOCK)
    pair.storage.sh(f"cd {pair.mounted['scratch']}; {write(4)}")
    (read, written), _ = pair.traffic(f"{write(4)}; {write(4)}")
    # Of the two passes only the first copies. The rest is ext4's journal and the snapshot's metadata.
    assert 4 <= read < 4.5 and 12 <= written < 14


@long
def test_each_sample_has_a_new_snapshot_and_a_full_one_is_invalid(pair):
    pair.build({"under": [{"lvm": {"snapshot": "8m", "chunk": "64k"}}]}, **BLOCK)
    assert "The snapshot became full" in pair.sample(write(12))["invalid"]
    for _ in range(2):
        assert 4 <= pair.traffic(write(4))[0][0] < 4.5


@long
def test_a_full_pool_is_invalid(pair):
    pair.build({"under": [{"lvm": {"thin": True, "snapshot": "8m"}}]}, **BLOCK)
    pair.storage.sh(f"cd {pair.mounted['scratch']}; {write(70)}")
    assert pair.sample(write(4))["code"] == 0
    assert "The thin pool is full" in pair.sample(write(70))["invalid"]


def holds_plain_text(pair):
    pair.storage.sh(
        f"yes a-secret | head -c 64k > {pair.mounted['scratch']}/file; sync -f {pair.mounted['path']}"
    )
    search = f"dd if={pair.disks[0]} bs=1M iflag=direct status=none | grep -acF a-secret || true"
    return pair.storage.sh(search) != "0"


@long
def test_luks_hides_plain_text_and_stores_no_key(pair):
    flags = ["no_read_workqueue", "no_write_workqueue"]
    result = pair.attempt({"under": [{"crypt": {"key_size": 256, "flags": flags}}]}, **BLOCK)
    pair.mounted = mounted = result["mounted"]["pair"]
    assert not holds_plain_text(pair)
    status = pair.storage.sh(f"cryptsetup status {mounted['device']}")
    assert re.search(r"LUKS2.*aes-xts-plain64.*256 bits.*sector size:\s+512", status, re.DOTALL)
    assert re.search(r"flags:(.*)", status)[1].split() == flags
    # The passphrase has 64 digits, and so has the digest of the unused disk's label.
    journal = json.loads(pair.storage.sh(f"cat {HOME}/state/targets/pair.json"))
    del journal["filesystem"]["empty"]
    assert not re.search("[0-9a-f]{64}", json.dumps([result, journal]))

    assert pair.sample("true")["code"] == 0
    mounted["layers"][0]["settings"]["flags"] = ["same_cpu_crypt", "no_read_workqueue"]
    assert "lacks same_cpu_crypt and has no_write_workqueue" in pair.sample("true")["invalid"]
    assert "refusal" not in pair.storage.call("close", mounted=mounted)
    assert not pair.holders() and pair.storage.sh(f"blkid -p -sLABEL -ovalue {pair.disks[0]}") == "fsrig"


@long
@pytest.mark.parametrize(
    ("settings", "table", "is_readable"),
    [
        (
            {"format": "plain", "discards": True, "sector_size": "4k"},
            "allow_discards sector_size:4096",
            False,
        ),
        (
            {"cipher": "capi:ecb(cipher_null)", "flags": "same_cpu_crypt"},
            "cipher_null-ecb .*same_cpu",
            True,
        ),
    ],
)
def test_plain_tables(pair, settings, table, is_readable):
    device = pair.build({"under": [{"crypt": settings}]}, **BLOCK)["device"]
    assert re.search(table, pair.storage.sh(f"dmsetup table {device}"))
    assert holds_plain_text(pair) == is_readable and pair.sample("true")["code"] == 0


@long
@pytest.mark.parametrize(
    ("recipe", "types"),
    [
        ({"under": ["crypt", {"md": {"level": 10}}, "lvm"]}, "crypt raid10 lvm"),
        ({"under": ["lvm", "crypt"], "type": "none"}, "lvm crypt"),
        ({"under": [{"md": {"level": 0}}], "type": "none"}, "raid0"),
        ({"under": [{"md": {"level": 0}}], "type": "btrfs"}, "raid0"),
        ({"under": ["crypt"], "type": "btrfs", "mkfs": "-d raid1 -m raid1"}, "crypt"),
    ],
)
def test_other_orders(pair, recipe, types):
    pair.build({"count": 2, **recipe}, **BLOCK)
    for disk in pair.disks:
        assert pair.storage.sh(f"lsblk -nro TYPE {disk}").split()[1:] == types.split()
    assert pair.storage.call("sample", mounted=pair.mounted, script="true")["code"] == 0
    assert "refusal" not in pair.storage.call("close", mounted=pair.mounted)
    ends_with_block = recipe.get("type") == "none" or "crypt" in recipe["under"]
    assert bool(pair.holders()) != ends_with_block


@long
def test_the_filesystem_is_aligned_to_the_array(pair):
    stripe = {"md": {"level": 0, "chunk": "64k"}}
    device = pair.build({"count": 2, "under": [stripe, "crypt", "lvm"], "mkfs": "-b 4096"}, **BLOCK)["device"]
    found = pair.storage.sh(f"dumpe2fs -h {device} 2>&1")
    block, stride, width = (
        int(re.search(rf"{it}:\s+(\d+)", found)[1]) for it in ("Block size", "stride", "stripe width")
    )
    assert (stride * block, width * block) == (64 * 1024, 128 * 1024)


@long
def test_a_stack_that_is_down_is_reopened_to_look_for_files(pair):
    path = pair.build(KEPT)["path"]
    assert not pair.attempt(KEPT)["changed"]
    pair.storage.sh(f"echo four years > {path}/thesis")
    pair.shut_down()
    pair.storage.sh(f"udevadm trigger --action=add {' '.join(pair.disks)}; udevadm settle")
    assert not pair.holders()
    assert pair.attempt({}, check=True, **BLOCK)["changed"] and not pair.holders()
    for refused in (pair.attempt({}, **BLOCK), pair.storage.teardown()):
        assert 'did not write: "thesis"' in refused["refusal"] and not pair.holders()

    pair.build(KEPT)
    assert pair.storage.sh(f"cat {path}/thesis") == "four years"
    pair.shut_down()
    pair.build({}, erase=token_in(pair.attempt({}, **BLOCK)["refusal"]), **BLOCK)


@long
def test_the_host_does_not_activate_a_volume_and_its_own_are_kept(pair):
    recipe = {"under": [{"lvm": {"thin": True}}]}
    group = f"fsrig_{pair.build(recipe)['uuid'][:8]}"
    pair.storage.sh(
        f"lvcreate -qq --config 'activation/monitoring=0' -K -V8m --thinpool pool -n theirs {group}"
    )
    assert "held by the LVM volume" in pair.attempt({}, **BLOCK)["refusal"]
    pair.storage.sh(f"lvchange -an {group}/theirs; lvchange -ky {group}/theirs")
    pair.shut_down()
    pair.storage.sh(f"vgchange -ay {group}; udevadm trigger --action=add {pair.disks[0]}; udevadm settle")
    assert not pair.holders()
    refusal = pair.storage.teardown()["refusal"]
    assert '"theirs"' in refusal
    assert "refusal" not in pair.storage.teardown(erase=token_in(refusal))


@long
def test_a_file_is_not_lost_with_the_key(pair):
    thesis = f"{pair.build({'under': ['crypt']}, **BLOCK)['path']}/thesis"
    pair.storage.sh(f"echo four years > {thesis}")
    closed = pair.storage.call("close", mounted=pair.mounted)
    for refused in (closed, pair.attempt({}, **BLOCK), pair.storage.teardown()):
        assert "Move or remove them" in refused["refusal"] and "storage_erase" not in refused["refusal"]
    assert pair.storage.sh(f"cat {thesis}; rm {thesis}") == "four years"


@long
def test_a_volume_that_was_left_suspended_is_unwound(pair):
    pair.storage.sh(f"dmsetup suspend {pair.build({'under': ['lvm']}, **BLOCK)['device']}")
    pair.build({}, **BLOCK)
    assert not pair.holders()
