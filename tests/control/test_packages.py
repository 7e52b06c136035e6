"""Package names by distribution. Ubuntu's and RHEL's have not been tried on a host."""

from pathlib import Path

import pytest
import yaml
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems import FILESYSTEMS
from ansible_collections.fsrig.testbed.plugins.module_utils.layers import LAYERS

from tests.support.packages import packages

VARS = Path(__file__).resolve().parents[2] / "roles/fsrig/vars"


def host(name, version, build="#1 SMP"):
    system = {"id": name, "version": version, "family": "RedHat" if name == "rocky" else "Debian"}
    return {"os": system, "kernel": "5.15.0-91-generic", "kernel_build": build}


def test_each_distribution_has_all_the_needs():
    tables = [yaml.safe_load((VARS / f"{name}.yml").read_text()) for name in ("Debian", "Ubuntu", "RedHat")]
    assert len({frozenset(table["fsrig_packages"]) - {*FILESYSTEMS, *LAYERS} for table in tables}) == 1


def test_debian_11_has_a_version_in_mariadbs_names():
    assert packages(["mariadb"], host("debian", "11")) == [
        "mariadb-client-core-10.5",
        "mariadb-server-core-10.5",
    ]
    assert packages(["mariadb"], host("debian", "")) == ["mariadb-client-core", "mariadb-server-core"]


def test_ubuntu_names_packages_after_its_own_kernels_only():
    assert packages(["nvdimm", "perf"], host("ubuntu", "22.04", "#101-Ubuntu SMP")) == [
        "linux-modules-extra-5.15.0-91-generic",
        "linux-tools-5.15.0-91-generic",
        "linux-tools-common",
    ]
    assert packages(["nvdimm", "perf"], host("ubuntu", "22.04")) == ["linux-tools-generic"]


@pytest.mark.parametrize("need", ["fio-build", "compiler", "sql-bench", "xz"])
def test_rhel_gets_tar_wherever_an_archive_is_unpacked(need):
    assert "tar" in packages([need], host("rocky", "9.4"))


def test_rhels_fio_gets_the_libaio_engine():
    assert "fio-engine-libaio" in packages(["fio"], host("rocky", "9.4"))


@pytest.mark.parametrize(
    "given",
    [
        {"fio-runtime": ["libaio1"], "ipmctl": []},
        {"fio_runtime": "libaio1", "ipmctl": None},
        '{"fio-runtime": ["libaio1"], "ipmctl": []}',
    ],
)
def test_overrides_are_merged_and_never_renamed(given):
    assert packages(["xfs", "fio-runtime", "ipmctl"], host("debian", "13"), given) == ["libaio1", "xfsprogs"]


@pytest.mark.parametrize(
    ("given", "said"), [({"pref": []}, 'Did you mean "perf"'), (["perf"], "not a mapping")]
)
def test_bad_overrides(given, said):
    with pytest.raises(FsrigError, match=f"fsrig_packages: .*{said}"):
        packages([], host("debian", "12"), given)
