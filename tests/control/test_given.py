"""What a rerun takes from its original beside the study, and what it says of a host that differs."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.fio import Source
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.needs import programs
from ansible_collections.fsrig.testbed.plugins.plugin_utils.redaction import Secrets
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import differences, given, rerun

from tests.control.test_builds import Bench
from tests.support.reports import small_study, steady
from tests.support.synthetic import environment, make_run
from tests.support.tools import deploy_all

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
PATCH = (
    "From: A. Author <author@example.org>\n--- a/program\n+++ b/program\n@@ -1,2 +1,3 @@\n #!/bin/sh\n"
    '+[ "$1" = --patched ] && exec echo yes\n [ "$1" = --version ] && echo fio-9.9 || echo "has no options"\n'
)


def exported(home, origin="tarball", *options, keeps_files=True):
    """The archive of a run with a patched fio, whose sources, patch and build cache are gone."""
    (bench := Bench(home / "mine")).home.mkdir()
    source = {"tarball": bench.sources()}
    if origin == "git":
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "One"]):
            bench.git(*words)
        source = {"git_url": str(bench.tree)}
    (patch := bench.home / "mine.patch").write_text(PATCH)
    deployment = bench.deployment(patches=(patch,), **source)
    facts = environment(tools=deploy_all(deployment))
    run = make_run(home / "first", small_study(), steady(), {"alpha": facts}, rounds=1)
    given.keep(run.host("alpha"), deployment.items["fio"].given() if keeps_files else {})
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(
            "ansible_collections.fsrig.testbed.plugins.plugin_utils.report.handover.write_report", id
        )
        assert main(["export", str(run.path), "-o", str(home / "out.tar.gz"), *options]) == 0
    shutil.rmtree(run.path)
    shutil.rmtree(bench.home)
    # The build writes its log here.
    bench.home.mkdir()
    return home / "out.tar.gz", facts["tools"]["fio"]


def inherited(run, folder, own=None, typed=()):
    with rerun.earlier_run(str(run)) as earlier:
        (host,) = earlier.hosts.values()
        return given.inherit(host, folder / "inherited", own or {}, typed)


@pytest.mark.parametrize("origin", ["tarball", "git"])
def test_an_export_builds_the_same_fio_with_the_original_files_gone(tmp_path, origin):
    archive, before = exported(tmp_path, origin)
    fio = inherited(archive, tmp_path, {"patches": ["the-inventorys.patch"]})["fio"]
    after = Bench(tmp_path / "theirs").deploy(**fio | {"patches": tuple(map(Path, fio["patches"]))})
    assert subprocess.check_output([after["path"], "--patched"], text=True) == "yes\n"
    assert (after["source_id"], after["patches"]) == (before["source_id"], before["patches"])


@pytest.mark.parametrize("options", [["--anonymous"], []], ids=["anonymous", "only-the-names"])
def test_an_export_without_the_patch_does_not_run_without_it(tmp_path, capsys, options):
    archive, _ = exported(tmp_path, "tarball", *options, keeps_files=bool(options))
    assert "A rerun needs mine.patch (SHA-256 " in capsys.readouterr().out
    with tarfile.open(archive) as tar:
        assert not any(b"author@example" in tar.extractfile(it).read() for it in tar)
    (tmp_path / "other.patch").write_text(PATCH + "\n")
    with pytest.raises(FsrigError, match=r"(?s)Add: -e fio_tarball=FILE.*patched fio with mine\.patch"):
        inherited(archive, tmp_path, {"patches": [str(tmp_path / "other.patch")]})
    (tmp_path / "renamed.patch").write_text(PATCH)
    found = inherited(archive, tmp_path, {"patches": str(tmp_path / "renamed.patch")}, ["fio_tarball"])["fio"]
    assert (found["patches"], "tarball" in found) == ([str(tmp_path / "renamed.patch")], False)
    assert "patches" not in inherited(archive, tmp_path, typed=["fio_tarball", "fio_patches"])["fio"]


def test_a_released_run_with_the_usual_fio_needs_no_file(tmp_path):
    fio = inherited(SAVED / "format-1-pmem-fio", tmp_path, {"git_url": "https://git.invalid/fio"})["fio"]
    assert Source(**fio | {"patches": tuple(fio["patches"])}) == Source()


@pytest.mark.parametrize(
    ("source", "identity", "wanted"),
    [
        (
            "https://git.invalid/fio at " + "a" * 40,
            "a" * 40,
            {"git_url": "https://git.invalid/fio", "git_ref": "a" * 40},
        ),
        ("https://web.invalid/f.tgz", "b" * 64, {"tarball": "https://web.invalid/f.tgz", "sha256": "b" * 64}),
        ("fio-3.36.tar.gz", "c" * 64, {"version": "3.36", "version_sha256": "c" * 64}),
        ("system", "", {"system": True}),
    ],
)
def test_a_source_with_an_address_is_fetched_again(tmp_path, source, identity, wanted):
    facts = environment(tools={"fio": {"source": source, "source_id": identity, "patches": []}})
    run = make_run(tmp_path / "first", small_study(), steady(), {"alpha": facts}, rounds=1)
    assert Source(**inherited(run.path, tmp_path)["fio"] | {"patches": ()}) == Source(**wanted)


def test_only_the_tuning_that_fsrig_was_given_is_applied_again(tmp_path):
    facts = environment(tools={}, tuning={"governor": "performance", "turbo": False, "smt": True})
    facts["cpu"]["tuning"] |= {"governor": "powersave", "turbo": False, "smt": True, "fixed": []}
    run = make_run(tmp_path / "first", small_study(), steady(), {"alpha": facts}, rounds=1)
    run.host("alpha").save_settings({"cpu_governor": "performance", "cpu_turbo": "false", "cpu_smt": None})
    assert inherited(run.path, tmp_path)["cpu"] == {"governor": "performance", "turbo": False}
    assert inherited(run.path, tmp_path, typed=["cpu_turbo"])["cpu"] == {"governor": "performance"}


def compared(old, new, old_settings=None, settings=None, files=Path("/nonexistent")):
    original = {"host": "alpha", "environment": old, "settings": old_settings or {}}
    return differences.Rerun(small_study(), original, new, settings or {}, files)


def test_what_differs_is_listed_with_the_commands_that_remove_it():
    old = environment(
        kernel="6.1.0-18-amd64",
        kernel_build="#1 SMP Debian 6.1.76-1 (2024-02-01)",
        cmdline="root=UUID=1 ro mitigations=off",
        software={"libpmem1": "1.12.1-2", "ndctl": "76.1-1", "mdadm": "4.2-5"},
    )
    new = environment(
        cmdline="root=UUID=2 ro nosmt quiet panic=30 fsrig.kernel=1f",
        software={"libpmem1": "1.13.1-1", "ndctl": "76.1-1", "mkfs.xfs (not from a package)": "SHA-256 12"},
        tuning={"governor": "powersave", "turbo": None, "smt": None},
        memory=2**37 - 2**20,
    )
    found = compared(old, new, settings={"kernel_args": "nosmt"})
    names = ["kernel", "kernel arguments", "mkfs.xfs (not from a package)", "libpmem1"]
    assert [it.name for it in found.software] == names
    assert list(map(str, found.machine)) == ["CPU governor: performance in the original, powersave here"]
    assert list(found.remedies()) == [
        "On the host: apt-get install --allow-downgrades libpmem1=1.12.1-2",
        "On the host, put the same mkfs.xfs first on root's PATH as the original had.",
        """Add to the playbook: -e '{"kernel_package": "linux-image-6.1.0-18-amd64=6.1.76-1", """
        """"kernel_args": "mitigations=off", "kernel_args_remove": "quiet", "fsrig_allow_reboot": true}'""",
    ]
    assert compared(old, old).software == compared(old, old).machine == []


def test_a_kernel_that_fsrig_built_is_asked_for_with_the_shipped_patch(tmp_path):
    (patch := tmp_path / "given/12ab/fix.patch").parent.mkdir(parents=True)
    patch.touch()
    built = {"kernel_source": "debian", "kernel_patches": ["/gone/fix.patch"], "kernel_ref": ""}
    (remedy,) = compared(environment(kernel="6.1.76-1f"), environment(), built, files=tmp_path).remedies()
    assert (
        '"kernel_source": "debian", "kernel_patches": ["ORIGINAL/hosts/alpha/given/12ab/fix.patch"]' in remedy
    )


def test_the_host_is_asked_about_the_programs_of_scripts_and_targets_and_told_no_secret():
    script = "# zip\nDB_PASSWORD=hunter2-X9 taskset -c 0 /opt/bin/sqlite3 --file=$size | xz"
    study, secrets = small_study(workload={"run": script}), Secrets()
    words = set(programs(study, ["raid", "memmap"], secrets))
    assert {"mdadm", "ndctl", "mkfs.xfs", "mkfs.ext4", "taskset", "sqlite3", "xz"} <= words
    assert not words & {"losetup", "zip", "file", "size", "hunter2-X9"}
