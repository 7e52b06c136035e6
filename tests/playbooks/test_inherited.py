"""A run does not depend on the locale, umask or soft limits that it inherits."""

import json
import resource

import pytest

from tests.support.native import Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.slow]
STUDY = """
title: Inherited
filesystems: {ext4: {type: ext4}}
rounds: 2
workloads:
  look:
    tool: command
    run: |
      echo größe-€ $(umask) $(ulimit -Sn) $(ulimit -Ss) $(ulimit -Sf)
"""


def test_a_sample_is_the_same_under_any_login():
    with Lab() as lab:
        # Ansible itself needs UTF-8, so only the host's Python gets an ASCII locale.
        python = '#!/bin/sh\nexport LC_ALL=${LC_ALL:-POSIX} PYTHONUTF8=${PYTHONUTF8:-0}\nexec python3 "$@"\n'
        lab.variables["ansible_python_interpreter"] = str(lab.write("bin/ascii-python", python, True))
        lab.env.pop("LC_ALL", None)
        command = lab.command("bench", bench_study=lab.write("study.yml", STUDY), bench_run="run")
        limits = "umask 077; ulimit -Sn 200; ulimit -Ss 4096; ulimit -Sf 100000"
        lab.run(["sh", "-c", f'{limits}; exec "$@"', "sh", *command])
        raw = lab.results / f"run/hosts/local/raw/{samples(lab.results / 'run')[0]['id']}.json"
        files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 524288)
        assert json.loads(raw.read_text())[0]["stdout"] == f"größe-€ 0022 {files} 8192 unlimited\n"
        # The results stay as private as the user asked.
        assert not raw.stat().st_mode & 0o077
