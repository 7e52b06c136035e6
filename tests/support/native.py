"""The real playbooks against this machine, with loop targets and folders of a test's own."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
LOOP = {"name": "scratch", "kind": "loop", "size": "1g"}


def wait_until(condition, seconds=180):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def rows(run):
    """The rows of a run's samples.csv."""
    with (Path(run) / "samples.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def samples(run, host="*"):
    """The whole lines of a run's samples.jsonl files."""
    files = sorted(Path(run).glob(f"hosts/{host}/samples.jsonl"))
    return [json.loads(line) for path in files for line in path.read_text().split("\n")[:-1]]


class Lab:
    """An inventory of local hosts in a temporary folder. Leaving the `with` tears it all down."""

    def __init__(self, targets=(LOOP,), hosts=("local",), **variables):
        self.home = Path(tempfile.mkdtemp(prefix="fsrig-test-"))
        # Databases run as users of their own.
        self.home.chmod(0o755)
        self.results = self.home / "results"
        self.env = {**os.environ, "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), "ANSIBLE_NOCOLOR": "1"}
        self.env["PATH"] = f"{self.home / 'bin'}:{BIN}:{os.environ['PATH']}"
        self.variables = {
            "ansible_connection": "local",
            "fsrig_prefix": str(self.home / "tools"),
            "storage_targets": list(targets),
            # Other tests run beside this one.
            "bench_disturbed": "ignore",
            **variables,
        }
        self.hosts = {
            name: {
                "fsrig_state_dir": str(self.state(index)),
                "fsrig_mount_root": str(self.home / f"mnt{index}"),
            }
            for index, name in enumerate(hosts)
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """By hand, which is seconds faster than teardown.yml, and also works when a test has broken that."""
        for state in self.home.glob("*/runner.pid"):
            subprocess.run(["flock", "-w", "60", state, "true"], check=True)
        for _ in range(2):
            for mount in reversed(self._listed("findmnt", "TARGET", "--list")):
                subprocess.run(["umount", mount["target"]], capture_output=True)
            for loop in self._listed("losetup", "NAME,BACK-FILE,AUTOCLEAR", "--list"):
                # A device that was busy when it was detached goes by itself, at any moment.
                if not loop["autoclear"]:
                    subprocess.run(["losetup", "-d", loop["name"]], check=True)
        # Never delete through a mount.
        assert not self._listed("findmnt", "TARGET", "--list")
        shutil.rmtree(self.home)

    def _listed(self, program, columns, *options):
        """The mounts or loop devices that lie in the lab's folder."""
        output = subprocess.run(
            [program, "--json", "--output", columns, *options], capture_output=True
        ).stdout
        entries = [entry for listing in json.loads(output or "{}").values() for entry in listing]
        return [
            each for each in entries if any(str(path).startswith(f"{self.home}/") for path in each.values())
        ]

    def state(self, index=0):
        return self.home / f"state{index}"

    def write(self, name, text, executable=False):
        """A file in the lab's folder, which is also the playbook's current folder. bin/ is on its PATH."""
        path = self.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if executable else 0o644)
        return path

    def command(self, name, *arguments, **variables):
        self.write("lab.json", json.dumps({"all": {"vars": self.variables, "hosts": self.hosts}}))
        path = (
            name
            if isinstance(name, Path)
            else ROOT / ("bench.yml" if name == "bench" else f"playbooks/{name}.yml")
        )
        extra = ["-e", json.dumps(variables, default=str)] if variables else []
        return [str(BIN / "ansible-playbook"), str(path), "-i", "lab.json", *arguments, *extra]

    def start(self, argv, **options):
        """A command in the background, in a process group of its own as at a terminal."""
        return subprocess.Popen(
            argv,
            cwd=self.home,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )

    def run(self, argv, check=True):
        process = self.start(argv)
        output = process.communicate()[0]
        assert process.returncode == 0 or not check, output
        assert "[DEPRECATION WARNING]" not in output, output
        return subprocess.CompletedProcess(argv, process.returncode, output)

    def playbook(self, name, *arguments, check=True, **variables):
        """Run bench, provision, teardown or a Path. Keywords are extra variables."""
        return self.run(self.command(name, *arguments, **variables), check)

    def bench(self, study, run="run", **variables):
        """Run a study to its end, and return the run's folder."""
        self.playbook("bench", bench_study=study, bench_run=run, **variables)
        return self.results / run
