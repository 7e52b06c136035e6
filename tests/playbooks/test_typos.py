"""Typos, unusual Ansible settings, and hosts that cannot work."""

import json

import pytest

from tests.support.native import LOOP, Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.slow]


def study(lab, name):
    metrics = {"n": {"pattern": r"(\d+)", "unit": "1", "better": "higher"}}
    workloads = {name: {"tool": "command", "run": "echo 1", "metrics": metrics}}
    content = {"title": name, "rounds": 1, "filesystems": {"ext4": {"type": "ext4"}}, "workloads": workloads}
    return str(lab.write(f"{name}.yml", json.dumps(content)))


def play(lab, *tasks):
    return lab.write("play.yml", json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))


def role(name, tasks="main", **variables):
    return {"include_role": {"name": f"fsrig.testbed.{name}", "tasks_from": tasks}, "vars": variables}


def workloads(lab):
    return sorted([sample["workload"] for sample in samples(run)] for run in lab.results.iterdir())


@pytest.mark.parametrize("playbook", ["bench", "provision", "teardown"])
def test_a_typo_with_e_stops_before_the_host_is_touched(playbook):
    with Lab() as lab:
        done = lab.playbook(playbook, "-e", "bench_budjet=1h", bench_study=study(lab, "one"), check=False)
        assert done.returncode != 0
        assert "-e sets bench_budjet, which fsrig does not read. Did you mean bench_budget?" in " ".join(
            done.stdout.split()
        )
        assert not lab.state().exists()


def test_a_typo_in_an_inventory_warns_and_own_variables_do_not():
    with Lab(hosts=["one", "two"], fsrig_own_variables=["bench_speed"]) as lab:
        lab.hosts["two"]["kernel_arg"] = "nosmt"
        registered = {"debug": {"msg": "mine"}, "register": "bench_result"}
        opened = role("bench", "open", bench_study=study(lab, "one"))
        output = lab.playbook(play(lab, registered, opened), bench_speed=1, bench_note="mine").stdout
        (warning,) = [line for line in output.splitlines() if "does not read" in line]
        assert warning.startswith("[WARNING]") and warning.count("Did you mean") == 1
        assert "Did you mean kernel_args?" in warning


def test_the_role_runs_each_study_that_it_is_given_without_injected_facts():
    with Lab() as lab:
        lab.env["ANSIBLE_INJECT_FACT_VARS"] = "false"
        names = ["fsrig_host.uid == 0", "cpu_settings.pinned.scratch is truthy", "tools_installed == {}"]
        runs = [role("bench", bench_study=study(lab, name)) for name in ("one", "two")]
        lab.playbook(play(lab, *runs, {"assert": {"that": names}}))
        assert workloads(lab) == [["one"], ["two"]]


def test_nothing_in_a_fact_cache_is_trusted():
    with Lab() as lab:
        lab.env |= {
            "ANSIBLE_CACHE_PLUGIN": "jsonfile",
            "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(lab.home / "facts"),
        }
        stale = {
            "fsrig_host": {"boot_id": "earlier"},
            "storage_devices": {"gone": {}},
            "tools_installed": {"fio": {"path": "/gone"}},
            "bench_stopped": "an earlier failure",
        }
        opened = role("bench", "open", bench_study=study(lab, "one"))
        lab.playbook(play(lab, opened, {"set_fact": {**stale, "cacheable": True}}))
        fresh = [
            "fsrig_host.boot_id != 'earlier'",
            "storage_devices | list == ['scratch']",
            "tools_installed == {}",
        ]
        run = role("bench", bench_study=study(lab, "two"))
        lab.playbook(
            play(lab, role("filesystem"), {"assert": {"that": fresh}}, run, role("results", "report"))
        )
        assert workloads(lab) == [["two"]]


def test_devices_noted_for_other_targets_are_not_used():
    with Lab() as lab:
        other = role("filesystem", storage_targets=[{**LOOP, "name": "other"}])
        mounted = {"assert": {"that": "filesystem_mounted | list == ['other']"}}
        lab.playbook(play(lab, role("storage"), other, mounted), "--check")


def test_package_names_can_be_overridden():
    with Lab(fsrig_packages={"xfs": ["my-xfsprogs"]}) as lab:
        needs = play(lab, role("fsrig"), role("fsrig", "packages", fsrig_needs=["xfs", "ext4"]))
        assert "Would install my-xfsprogs." in lab.playbook(needs, "--check").stdout


def test_ubuntu_gets_its_nvdimm_drivers_before_preflight():
    with Lab(targets=[{"name": "socket0", "kind": "pmem", "socket": 0}]) as lab:
        lab.write("bin/modprobe", "#!/bin/sh\nexit 1\n", executable=True)
        # What Ubuntu's vars file says, on whatever this machine runs.
        done = lab.playbook("provision", "-vC", fsrig_packages={"nvdimm": ["extra-modules"]}, check=False)
        assert done.stdout.index("Would install extra-modules.") < done.stdout.index("Check the host and its")


def test_an_old_python_gets_one_sentence():
    with Lab() as lab:
        # As Python 3.6 answers to a module of Ansible 2.19.
        said = '  File "<stdin>", line 3\nSyntaxError: future feature annotations is not defined'
        old = lab.write("bin/old", f"#!/bin/sh\ncat >/dev/null\necho '{said}' >&2\nexit 1\n", executable=True)
        output = lab.playbook("provision", ansible_python_interpreter=old, check=False).stdout
        assert "local: fsrig needs Python 3.8 or later" in output
        assert "SyntaxError" not in output


@pytest.mark.long
def test_results_on_a_target_are_refused():
    with Lab() as lab:
        lab.playbook("provision")
        results = lab.home / "mnt0/scratch/results"
        done = lab.playbook("bench", bench_study=study(lab, "one"), bench_results=results, check=False)
        assert done.returncode != 0
        assert "bench_results" in done.stdout and "Build the block's stack" not in done.stdout
        assert not results.exists()
