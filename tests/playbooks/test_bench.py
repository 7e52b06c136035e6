"""The main job, end to end, on a loop target."""

import json
import re

import pytest

from tests.support import gated
from tests.support.native import ROOT, Lab, rows, samples, wait_until

pytestmark = [pytest.mark.root, pytest.mark.slow]


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_study_with_fio_and_a_command():
    with Lab() as lab:
        lab.write(
            "bin/my-test", '#!/bin/sh\ntouch $(seq "$2")\necho "rate: $(ls | wc -l)"\n', executable=True
        )
        study = ROOT / "tests/data/studies/small-writes.yml"
        checked = lab.playbook("bench", "--check", bench_study=study, bench_rounds=1)
        assert "local: 12 samples" in checked.stdout
        assert not lab.results.exists()
        assert not lab.state().exists()

        done = lab.playbook("bench", bench_study=study, bench_rounds=1)
        (run,) = lab.results.iterdir()
        assert f"Report: {run}/report.html" in done.stdout
        assert "xfs-writes-faster" in done.stdout
        assert 'local: target "scratch": create a loop file' in done.stdout and "TASK [" not in done.stdout
        assert [sample["status"] for sample in samples(run)] == ["ok"] * 12
        rates = [(row["files"], float(row["value"])) for row in rows(run) if row["metric"] == "rate"]
        assert sorted(rates) == [("100", 100)] * 2 + [("1000", 1000)] * 2
        environment = json.loads((run / "hosts/local/environment.json").read_text())
        assert environment["tools"]["fio"]["patches"]
        assert environment["cpu"]["mitigations"]
        assert json.loads((run / "claims.json").read_text())["claims"][0]["verdict"] == "inconclusive"


def test_a_finished_run_is_left_alone_extended_or_refused():
    name = "it's $(touch ran) {{ 7 * 7 }}"
    with Lab(bench_study="gated.yml") as lab:
        study = gated.study(lab.home, at_gate="true").replace('"w"', json.dumps(name))
        lab.write("gated.yml", study)
        lab.write("name.yml", f"bench_run: !unsafe {json.dumps(name)}")
        run = lab.results / name
        lab.playbook("bench", "-e", "@name.yml")
        before = snapshot(run)
        assert "left as it is" in lab.playbook("bench", "-e", "@name.yml").stdout
        assert snapshot(run) == before

        lab.write("gated.yml", study.replace('{"type": "xfs"}', '{"type": "xfs", "mount": "noatime"}'))
        refused = lab.playbook("bench", "-e", "@name.yml", bench_rounds=2, check=False)
        assert refused.returncode != 0
        assert "filesystems.xfs.mount" in refused.stdout
        assert snapshot(run) == before

        lab.write("gated.yml", study)
        lab.playbook("bench", "-e", "@name.yml", bench_rounds=2)
        taken = samples(run)
        assert [sample["metrics"]["serial"] for sample in taken] == list(range(1, 17))
        order = [sample["filesystem"] for sample in taken[::4]]
        assert order == order[::-1]
        assert {sample["workload"] for sample in taken} == {name}
        assert not list(lab.home.rglob("ran"))


def test_a_slow_or_dead_host_holds_up_no_other():
    with Lab(hosts=["slow", "fast"], bench_study="study.yml", bench_run="run", bench_poll_interval=1) as lab:
        study = json.loads(gated.study(lab.home))
        wait = 'case "$FSRIG_DIR" in */mnt0/*) until [ -e "$CONTROL/open" ]; do sleep 0.1; done;; esac'
        study["workloads"]["w"].update(run=f"{wait}; echo serial: 1", matrix={"n": [1]})
        lab.write("study.yml", json.dumps(study))
        lab.hosts["dead"] = {
            "ansible_connection": "ssh",
            "ansible_ssh_executable": str(lab.home / "bin/dead"),
        }
        lab.write("bin/dead", "#!/bin/sh\necho 'No route to host' >&2\nexit 255\n", executable=True)
        process = lab.start(lab.command("bench"))
        try:
            wait_until(lambda: len(samples(lab.results / "run", "fast")) == 2 or process.poll() is not None)
            assert not samples(lab.results / "run", "slow")
        finally:
            lab.write("open", "")
            output = process.communicate()[0]
        assert process.returncode != 0
        assert re.search(r"dead: The host did not answer for .*: No route to host", output), output
        assert {row["host"] for row in rows(lab.results / "run")} == {"slow", "fast"}
