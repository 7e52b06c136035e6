"""A study with untimed steps, files and a package, from the playbook to a sample's script."""

import hashlib
import json
import os
import shutil
import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.shell import scripts
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.native import Lab

pytestmark = [pytest.mark.root, pytest.mark.long]
MIB = 2**20
# Name one that is missing to see it installed.
PACKAGE = os.environ.get("FSRIG_TEST_PACKAGE", "diffutils")

STUDY = """
rounds: 1
filesystems: [xfs]
workloads:
  reread:
    tool: command
    packages: PACKAGE
    files: [fill.sh, my data]
    matrix: {mib: [20, 100], state: [cold, warm]}
    setup: '"$FSRIG_FILES/fill.sh"; echo "$mib" >> HOME/setups'
    # The second sample ends the runner once, so that its block has to be done again.
    before: echo >> HOME/count; [ "$(wc -l < HOME/count)" != 2 ] || kill "$PPID"
    cache: $state
    run: |
      "$FSRIG_FILES/my data/cat" "$FSRIG_SHARED/big" | wc -c | sed 's/.*/{"read": {"bytes": &}}/'
    after: cmp "$FSRIG_FILES/my data/blob" HOME/blob
    metrics:
      got: {json_path: read.bytes, unit: B, mechanism: true}
"""


def test_a_study_with_steps_is_measured_resumed_and_replayed():
    with Lab() as lab:
        study = lab.write("study.yml", STUDY.replace("HOME", str(lab.home)).replace("PACKAGE", PACKAGE))
        fill = lab.write("fill.sh", '#!/bin/sh\nhead -c "${mib}M" /dev/zero > big\n')
        blob = lab.write("my data/blob", "")
        blob.write_bytes(bytes(range(256)) * 4096)
        shutil.copy(blob, lab.home)
        shutil.copy(shutil.which("cat"), blob.parent)
        asked = {"bench_study": study, "bench_run": "run", "bench_scale": "smoke"}
        assert "was interrupted" in lab.playbook("bench", check=False, **asked).stdout
        # From here on, the run has only its own copy of the files.
        fill.rename(lab.home / "fill.old")
        lab.playbook("bench", **asked | {"bench_study": (path := lab.results / "run")})
        (lab.home / "fill.old").rename(fill)

        host = Run.open(path).host("local")
        assert [block.outcome for block in host.blocks] == ["interrupted", *["done"] * 2]
        assert len((lab.home / "setups").read_text().split()) == 3
        assert len(host.counted) == 4
        for sample in host.counted:
            assert sample.status == "ok", sample.reason
            size, metrics = sample.point["mib"] * MIB, sample.metrics
            assert metrics["got"] == size
            assert metrics["device_written"] < MIB
            assert 0 <= metrics["device_read"] - size * (sample.point["state"] == "cold") < MIB

        version = subprocess.check_output(["dpkg-query", "-Wf", "${Version}", PACKAGE], text=True)
        assert host.environment["packages"][PACKAGE] == version
        stored = json.loads((path / "study.json").read_text())["workloads"]["reread"]["files"]
        assert stored["my data/blob"]["sha256"] == hashlib.sha256(blob.read_bytes()).hexdigest()
        assert hashlib.sha256(fill.read_bytes()).hexdigest()[:12] in (path / "report.html").read_text()

        # The last two share a block, and only one of them ran the setup. Each one's script must.
        mounted = host.blocks[-1].mounted
        environment = {**os.environ, "DEVICE": mounted["device"]}
        subprocess.run(["umount", mounted["path"]], check=True)
        for script in list(scripts(host.blocks, host.samples))[-2:]:
            said = subprocess.check_output(["bash", "-c", script], env=environment).splitlines()[-1]
            assert json.loads(said) == {"read": {"bytes": host.samples[-1].point["mib"] * MIB}}

        fill.write_text("#!/bin/sh\n")
        assert (
            "workloads.reread.files.fill.sh was"
            in lab.playbook("bench", check=False, bench_rounds=2, **asked).stdout
        )
