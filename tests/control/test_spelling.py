"""Near misses of fsrig's variables."""

import re
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.actions import typos

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("bench_budjet", "bench_budget"),
        ("bench_bugdet", "bench_budget"),
        ("bench_budjit", "bench_budget"),
        ("bench-budget", "bench_budget"),
        ("BENCH_BUDGET", "bench_budget"),
        ("benchbudget", "bench_budget"),
        ("fsrig_budget", "bench_budget"),
        ("bnech_run", "bench_run"),
        ("bench_round", "bench_rounds"),
        ("storage_target", "storage_targets"),
        ("fsrig_allow_reboots", "fsrig_allow_reboot"),
        ("kernel_arg", "kernel_args"),
        ("fio_patch", "fio_patches"),
        ("vm_relase", "vm_release"),
        ("vm_manged", "vm_managed"),
    ],
)
def test_a_near_miss_names_what_was_meant(typed, meant):
    assert typos.find([typed]) == {typed: meant}


def test_users_own_variables_are_left_alone():
    own = """bench_host bench_user bench_dir bench_note bench_name bench_count bench_target bench_study2
        bench_run_1 my_bench_study _bench_study budget study cpu_count cpu_model kernel_version fio_version
        vm_size vm_image storage_pool storage_device filesystem_type fsrig_hosts fsrig_dir tools_dir"""
    assert typos.find(own.split()) == {}


def test_no_name_that_the_project_uses_is_taken_for_a_typo():
    folders = ("roles", "playbooks", "inventory", "group_vars", "molecule")
    text = "\n".join(path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.yml"))
    names = set(re.findall(r"^ *(\w+_\w+):", text, re.MULTILINE))
    assert names > {"bench_stopped", "fsrig_reboot_reason", "vm_spare_disks"}
    assert typos.find(names) == {}
