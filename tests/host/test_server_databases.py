"""The private database servers, run for real on a loop device."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import SampleError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.databases import servers
from ansible_collections.fsrig.testbed.plugins.module_utils.units import MIB

from tests.support.server import traced
from tests.support.tools import installed

SMALL = {"rows": 1000, "threads": 1, "runtime": 1.0}
LOGS = {"mariadb": "ib_logfile0", "postgresql": "pg_wal/0"}
LAST_WORDS = {"mariadb": "Shutdown complete", "postgresql": "database system is shut down"}


def executables(root, folder, *names):
    (root / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        (root / folder / name).touch(0o755)
    return root / folder


def server_output(sample):
    return next(each["stderr"] for each in sample["raw"] if {"-k", "--skip-networking"} & set(each["argv"]))


def processes_in(folder):
    """Both servers, and each of their children, work in the data folder."""
    links = subprocess.run("readlink /proc/[0-9]*/cwd", shell=True, capture_output=True, text=True).stdout
    return [link for link in links.splitlines() if link.startswith(folder)]


@pytest.fixture
def sysbench_that(tmp_path, monkeypatch):
    """Puts a script in place of sysbench."""

    def put(script):
        (tmp_path / "sysbench").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "sysbench").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    return put


def test_postgresql_is_found_in_each_familys_layout(tmp_path):
    programs = ("initdb", "postgres", "psql", "pgbench")
    executables(tmp_path, "usr/bin", "psql", "pgbench")
    with pytest.raises(SampleError, match="not installed"):
        servers.postgresql_programs(tmp_path)
    for folder in ("usr/bin", "usr/lib/postgresql/9.6/bin", "usr/lib/postgresql/12/bin", "usr/pgsql-16/bin"):
        newest = executables(tmp_path, folder, *programs)
        assert servers.postgresql_programs(tmp_path) == newest
    executables(tmp_path, "usr/lib/postgresql/17/bin", "psql")
    assert servers.postgresql_programs(tmp_path) == newest


def test_mariadb_is_found_by_its_new_name_or_its_old(tmp_path):
    with pytest.raises(SampleError, match="mariadbd is not installed"):
        servers.mariadb_program("mariadbd", "mysqld", path=str(tmp_path))
    for name in ("mysqld", "mariadbd"):
        executables(tmp_path, ".", name)
        assert servers.mariadb_program("mariadbd", "mysqld", path=str(tmp_path)) == str(tmp_path / name)


@pytest.mark.root
@pytest.mark.slow
@pytest.mark.parametrize("database", ["mariadb", "postgresql"])
def test_a_server_is_private_and_durable_in_a_long_path_with_spaces(rig, tmp_path, monkeypatch, database):
    scratch = Path(rig.mounted["scratch"], "a folder's name, with: spaces " * 5)
    scratch.mkdir()
    rig.mounted["scratch"] = str(scratch)
    monkeypatch.setenv("PGOPTIONS", "-c synchronous_commit=off")
    wanted = "bind,connect,openat,fsync,fdatasync"
    sample, calls = traced(rig, tmp_path / "log", wanted, "sysbench-oltp", database=database, **SMALL)

    assert sample["proof"]["database"]["user"] != "root"
    assert "in-memory" in sample["flags"]
    assert LAST_WORDS[database] in server_output(sample)
    assert not processes_in(str(scratch))
    sockets = [text for name, text in calls if name in ("bind", "connect")]
    # MariaDB 11 looks up the host's own name.
    assert not [text for text in sockets if "AF_INET" in text and "htons(53)" not in text]
    served = [text for text in sockets if re.search("PGSQL|mysql|mariadb", text)]
    assert served
    assert all('"/tmp/fsrig-' in text for text in served)
    system = r'"(/etc|/var/lib|/var/run|/run)/(mysql|my\.cnf|postgresql|pgsql)'
    assert not [text for name, text in calls if name == "openat" and re.search(system, text)]
    # With one client there is no group commit: each transaction syncs the log.
    commits = int(re.findall(r"transactions: +(\d+)", "".join(each["stdout"] for each in sample["raw"]))[-1])
    assert sum(name.endswith("sync") and LOGS[database] in text for name, text in calls) >= commits > 0


@pytest.mark.root
def test_pgbench_syncs_each_commit(rig, tmp_path):
    sample, calls = traced(rig, tmp_path / "log", "fsync,fdatasync", "pgbench", scale=1, transactions=200)
    assert sum(LOGS["postgresql"] in text for _, text in calls) >= 200
    assert sample["metrics"]["device_written"] > 10 * MIB
    assert "in-memory" in sample["flags"]


@pytest.mark.root
def test_pgbench_runs_for_a_time_on_a_server_with_the_given_settings(rig):
    options = {
        "scale": 1,
        "clients": 2,
        "threads": 2,
        "runtime": 8,
        "read_only": True,
        "protocol": "prepared",
    }
    options.update(checksums=True, checkpoint=True, pg_max_wal_size="2048MB", pg_cluster_name="a|b")
    sample = rig.sample("pgbench", options=options)
    assert sample["status"] == "ok", sample["reason"]
    output = "".join(it["stdout"] + it["stderr"] for it in sample["raw"])
    for said in ("select only", "query mode: prepared", "threads: 2", "duration: 8 s", "checkpoint complete"):
        assert said in output
    server = sample["proof"]["database"]
    assert [server[it] for it in ("data_checksums", "max_wal_size", "cluster_name")] == ["on", "2GB", "a|b"]
    assert 0 <= sample["metrics"]["throughput_low"] <= 1


@pytest.mark.root
def test_a_server_takes_more_clients_than_its_default_limit(rig):
    sample = rig.sample("pgbench", options={"scale": 1, "clients": 110, "transactions": 1})
    assert sample["status"] == "ok", sample["reason"]


@pytest.mark.root
@pytest.mark.slow
def test_a_table_larger_than_its_buffers_is_not_flagged(rig):
    sample = rig.sample("sysbench-oltp", options={**SMALL, "rows": 80000, "buffers": 8 * MIB})
    assert sample["status"] == "ok", sample["reason"]
    assert not sample["flags"]


@pytest.mark.root
@pytest.mark.parametrize("database", ["mariadb", "postgresql"])
def test_a_server_is_stopped_after_a_failure(rig, sysbench_that, database):
    sysbench_that("echo broken >&2; exit 3")
    sample = rig.sample("sysbench-oltp", options={**SMALL, "database": database})
    assert (sample["status"], sample["reason"]) == ("failed", "sysbench ended with exit code 3: broken")
    assert LAST_WORDS[database] in server_output(sample)
    assert not processes_in(rig.mounted["scratch"])


@pytest.mark.root
def test_a_server_is_stopped_after_a_hang(rig, sysbench_that):
    # The alarm that ends the sample's time comes from here, so that it cannot ring before the server is up.
    sysbench_that("kill -ALRM $PPID; exec sleep 600")
    sample = rig.sample("sysbench-oltp", options={**SMALL, "database": "postgresql"})
    assert sample["status"] == "timeout"
    assert LAST_WORDS["postgresql"] in server_output(sample)
    assert not processes_in(rig.mounted["scratch"])


@pytest.mark.root
def test_a_server_that_cannot_start_gives_its_reason(rig):
    sample = rig.sample("pgbench", options={"buffers": 8192})
    assert re.search("PostgreSQL did not start: .*shared_buffers", sample["reason"])
    assert 'parameter "max_wall_size"' in rig.sample("pgbench", options={"pg_max_wall_size": "1GB"})["reason"]


@pytest.mark.root
def test_a_folder_closed_to_the_servers_user_is_explained(rig):
    Path(rig.mounted["scratch"]).chmod(0o700)
    assert "who cannot enter" in rig.sample("pgbench")["reason"]


@pytest.mark.root
@pytest.mark.slow
@pytest.mark.parametrize("tests", ["Create", pytest.param("all", marks=pytest.mark.long)])
def test_sql_bench_times_each_test(rig, tests):
    rig.tools = installed("sql-bench")
    sample = rig.sample("sql-bench", options={"tests": tests, "small": True}, timeout=900)
    assert sample["status"] == "ok", sample["reason"]
    times = {name: value for name, value in sample["metrics"].items() if name.endswith("_time")}
    assert times.pop("total_time") == pytest.approx(sum(times.values()))
    assert len(times) == (8 if tests == "all" else 1)
