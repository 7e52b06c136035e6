"""The commands of the README and the tutorial, as typed. CI itself runs `make test`."""

import json
import os
import re
import subprocess

import pytest

from tests.support import manual
from tests.support.native import ROOT, Lab, samples

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
MAKE, CHECKOUT, INSTALL, JOB, STUDY, RUN, _JOURNEY = (text for _, text in BLOCKS)
DEMO = "ansible-playbook bench.yml -i lab\n"


def shell(lab, script):
    """As a new user would, beside a fresh clone."""
    lab.env = {
        name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE", "PYTHON"))
    }
    lab.env["PATH"] = os.defpath + ":/usr/sbin:/sbin"
    subprocess.run(["git", "clone", "-q", ROOT, lab.home / "fsrig"], check=True)
    return lab.run(["bash", "-ec", script]).stdout


@pytest.mark.root
@pytest.mark.slow
@pytest.mark.long
def test_your_own_question():
    assert len(STUDY.splitlines()) < 15
    with Lab() as lab:
        lab.write("job.fio", JOB)
        lab.write("study.yml", STUDY)
        own = {name: lab.variables[name] for name in ("fsrig_prefix", "bench_disturbed")}
        lab.write("group_vars/all.json", json.dumps(lab.hosts["local"] | own))
        output = shell(lab, f"{INSTALL}cp -r ../job.fio ../study.yml ../group_vars .\n{RUN}")
        run = lab.home / "mine/results/first"
        assert {sample["status"] for sample in samples(run)} == {"ok"}
        (claim,) = json.loads((run / "claims.json").read_text())["claims"]
        assert claim["verdict"] in output
        assert 'the claim "free" ' in output or "-e bench_budget=" in output
        assert claim["groups"][0]["low"] < claim["groups"][0]["ratio"] < claim["groups"][0]["high"]
        assert "Run first: finished" in output
        assert (
            len(output[output.index("Run first: ") : output.index("Run first: finished")].splitlines()) <= 50
        )
        assert not (lab.home / "mnt0/scratch").exists()


@pytest.mark.root
@pytest.mark.slow
@pytest.mark.long
def test_the_demo():
    assert [line.split()[:2] for line in MAKE.splitlines()] == [["make", "demo"], ["make", "test"]]
    # The last command of the second block is what `make demo` runs, so it is not run twice.
    assert CHECKOUT.endswith(DEMO)
    assert DEMO.strip() in (ROOT / "Makefile").read_text()
    with Lab() as lab:
        script = f"make demo\n{CHECKOUT.removesuffix(DEMO)}"
        output = lab.run([ROOT / "tests/support/as-new-user", ROOT, lab.home / "root", script]).stdout
        (run,) = (lab.home / "root/home/newcomer/fsrig/results").iterdir()
        assert f"Report: /home/newcomer/fsrig/results/{run.name}/report.html" in output
        assert run.stat().st_uid != 0
        assert [(each["status"], each["proof"]["dax"]) for each in samples(run)] == [("ok", True)] * 60
        claims = json.loads((run / "claims.json").read_text())["claims"]
        assert [it["verdict"] for it in claims if it["verdict"] != "not-testable"] == ["holds"] * 4
        assert re.search(r"5,?388", output)


@pytest.mark.root
@pytest.mark.slow
@pytest.mark.long
def test_the_tutorial():
    install, *steps, shipped = manual.blocks("docs/tutorial.md", "sh")
    with Lab() as lab:
        lab.write("study.yml", manual.blocks("docs/tutorial.md", "yaml")[0])
        own = {name: lab.variables[name] for name in ("fsrig_prefix", "bench_disturbed")}
        lab.write("group_vars/all.json", json.dumps(lab.hosts["local"] | own))
        *measure, teardown = steps
        copy = "cp -r ../study.yml ../group_vars .\n"
        output = shell(lab, "".join([install, copy, *measure, shipped, teardown]))
        run = lab.home / "mine/results/first"
        assert {sample["status"] for sample in samples(run)} == {"ok"}
        (claim,) = json.loads((run / "claims.json").read_text())["claims"]
        assert claim["verdict"] != "not-testable" and claim["verdict"] in output
        (smoke,) = run.parent.glob("*-concurrent-writes")
        assert samples(smoke) and not (lab.home / "mnt0/scratch").exists()
