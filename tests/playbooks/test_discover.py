"""From discovery to a mounted target. It reads every disk of this machine, so nothing may run beside it."""

import json
import re

import pytest

from tests.support.native import BIN, ROOT, Lab
from tests.support.storage import checksum, machine, sh

__all__ = ["machine"]

pytestmark = [pytest.mark.root, pytest.mark.slow, pytest.mark.long]


def test_discover_uncomment_one_line_and_provision(machine):
    blank, theirs = machine.loop(512 * 1024**2), machine.loop()
    sh("mkfs.ext4", "-q", "-L", "{{ 6 * 7 }}\n- x", theirs)
    before = checksum(theirs)
    with Lab(targets=[]) as lab:
        lab.write("discovered.yml", "mine")
        folders = json.dumps(lab.hosts["local"])
        discover = ["fsrig.testbed.discover", "-i", "local,", "-c", "local", "-e", folders]
        shown = lab.run([BIN / "ansible-playbook", *discover]).stdout
        assert re.search(rf"{blank[5:]} +512 MiB +free ", shown)
        assert re.search(rf"{theirs[5:]} +32 MiB +holds data .*" + re.escape(r'"{{ 6 * 7 }}\n- x"'), shown)
        assert re.search(r"mmap-faults +could run on", shown)
        assert (lab.home / "discovered.yml").read_text() == "mine"
        assert not lab.state().exists()

        file = lab.home / "discovered-2.yml"
        file.write_text(file.read_text().replace(f"# - {{name: {blank[5:]},", f"- {{name: {blank[5:]},"))
        assert "1 x disk of 512 MiB" in lab.run([BIN / "fsrig", "plan", "mmap-faults", "-i", file]).stdout
        provision = [BIN / "ansible-playbook", ROOT / "playbooks/provision.yml", "-i", file]
        assert lab.run(provision).stdout.endswith("local: Done.\n")
        assert sh("findmnt", "-no", "FSTYPE", blank) == "xfs"
        assert (
            lab.run(provision).stdout == "local: Nothing to do: the host is already in the requested state.\n"
        )
        assert "PLAY RECAP" in lab.run([*provision, "-v", "--check"]).stdout
    assert checksum(theirs) == before
