"""What a filesystem does late, after fsrig deletes a sample's files, must not reach into the next sample."""

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.process import run

pytestmark = pytest.mark.root
SCRIPT = """
if [ "$turn" = first ]; then
    seq 2000 | xargs touch; dd if=/dev/zero of=big bs=1M count=100 status=none
else
    {look}
fi
"""


def seen_by_the_next_sample(rig, look):
    first, second, _ = rig.block(
        "command", [{"turn": "first"}, {"turn": "second"}], run=SCRIPT.format(look=look)
    )
    assert (first["status"], second["status"]) == ("ok", "ok"), second["reason"]
    return int(second["raw"][0]["stdout"])


@pytest.mark.parametrize("rig", ["xfs"], indirect=True)
def test_xfs_has_written_back_the_metadata_of_the_deleted_files(rig):
    log = f"/sys/fs/xfs/{rig.mounted['device'][5:]}/log"
    look = f"echo $(($(cut -d: -f2 {log}/log_head_lsn) - $(cut -d: -f2 {log}/log_tail_lsn)))"
    # In sectors of the log. After a sync alone, the 2,000 files are still there.
    assert seen_by_the_next_sample(rig, look) < 64


@pytest.mark.parametrize("rig", ["btrfs"], indirect=True)
def test_btrfs_has_no_discards_left_to_send(rig):
    run(["mount", "-o", "remount,discard=async", rig.mounted["path"]])
    uuid = run(["blkid", "-p", "-s", "UUID", "-o", "value", rig.mounted["device"]]).stdout.strip()
    assert seen_by_the_next_sample(rig, f"cat /sys/fs/btrfs/{uuid}/discard/discardable_bytes") < 1 << 20
