"""A made-up secret in each place where a user can give text, and none in anything that may be shared."""

import http.server
import re
import threading

import pytest

from tests.support.native import BIN, Lab, samples
from tests.support.sharing import derived, exported, found_in

pytestmark = [pytest.mark.root, pytest.mark.slow]
PLANTED = r"Pl4nted\w*"
STUDY = r"""
title: Signed in with password=Pl4ntedTitle  # token=Pl4ntedComment
source: {title: A paper, url: "https://papers.invalid/a?token=Pl4ntedSource"}
guesses: ["--password=Pl4ntedGuess"]
rounds: 1
filesystems: [ext4]
workloads:
  w:
    tool: command
    files: [kit]
    matrix: {keys: [1000], server: ["db://me:Pl4ntedAxis@db.invalid"]}
    env: {DB_PASSWORD: Pl4ntedEnv, key_size: 512}
    setup: ": --secret=Pl4ntedSetup"
    before: ": https://me:Pl4ntedBefore@a.invalid"
    after: "echo API_KEY=Pl4ntedAfter"
    run: |
      : PGPASSWORD=Pl4ntedRun
      . $FSRIG_FILES/kit/.env
      said=$(echo $DB_PASSWORD $ANY $(cat $FSRIG_FILES/kit/link) $(sh $FSRIG_FILES/kit/go.sh) $server)
      echo "$said" | tee file @HOME@/seen
      printf '\033]0;title\007%s\n' "$PWD"
      echo tokens_per_second=12.5
      test -e @HOME@/open
    metrics: {tokens_per_second: {pattern: 'tokens_per_second=(\S+)', better: higher}}
claims:
  c: {says: "With secret=Pl4ntedClaim it is fast.", metric: tokens_per_second, expect: {value: [1, null]}}
"""
SEEN = "Pl4ntedEnv Pl4ntedDotenv Pl4ntedLink Pl4ntedScript db://me:Pl4ntedAxis@db.invalid\n"


def vault(lab, text):
    lab.write("password", "word")
    lab.env["ANSIBLE_VAULT_PASSWORD_FILE"] = "password"
    lab.run([BIN / "ansible-vault", "encrypt", lab.write("group_vars/all.yml", text)])


def test_no_secret_is_shared_and_the_run_resumes_and_reruns(capsys):
    with Lab(cpu_governor="powersave", fio_git_url="https://me:Pl4ntedInventory@git.invalid/fio") as lab:
        vault(lab, "mine: Pl4ntedVault")
        lab.hosts["local"]["fsrig_mount_root"] += "-{{ mine }}"
        lab.write("study.yml", STUDY.replace("@HOME@", str(lab.home)))
        lab.write("kit/.env", "ANY=Pl4ntedDotenv\n")
        lab.write("kit/go.sh", "token=Pl4ntedScript\necho $token\n")
        (lab.home / "kit/link").symlink_to(lab.write("outside", "Pl4ntedLink\n"))
        extra = ["-e", "ansible_become_password=Pl4ntedExtra"]
        said = lab.playbook("bench", *extra, bench_study="study.yml", bench_run="run", check=False).stdout
        run = lab.results / "run"
        assert (lab.home / "seen").read_text() == SEEN
        assert "1 sample failed" in said and "\x1b" not in said
        assert "Pl4nted" not in said + lab.run([BIN / "fsrig", "status", run]).stdout
        assert not found_in(derived(run), PLANTED)

        lab.write("open", "")
        lab.env["FSRIG_SECRET_ANSIBLE_BECOME_PASSWORD"] = "Pl4ntedExtra"
        said = lab.run(["sh", "-c", said.partition("To resume it:\n")[2]]).stdout
        assert [it["status"] for it in samples(run)] == ["failed", "ok"]
        archive, folder = exported(run, lab.home / "out")
        _, anonymous = exported(run, lab.home / "anonymous", "--anonymous")
        assert not found_in([*derived(run), archive, *folder.rglob("*"), *anonymous.rglob("*")], PLANTED)
        assert not found_in(run.rglob("*"), "Pl4nted(?:Extra|Inventory)")
        last = samples(folder)[-1]
        assert (last["metrics"]["tokens_per_second"], last["point"]["keys"]) == (12.5, 1000)
        assert last["commands"][-2]["env"]["key_size"] == "512"

        # Give each value again, as RERUN.md asks for it.
        places = {
            "env.DB_PASSWORD": "Pl4ntedEnv",
            "matrix.server": "me:Pl4ntedAxis",
            "go.sh": "Pl4ntedScript",
        }
        places |= {".env": str(lab.home / "kit/.env"), "link": str(lab.home / "outside")}
        for name, place in re.findall(r"- `(FSRIG_SECRET_\w+)`: (.*)", (folder / "RERUN.md").read_text()):
            lab.env[name] = next((it for end, it in places.items() if place.endswith(end)), "Pl4ntedAgain")
        (lab.home / "seen").unlink()
        said += lab.playbook("bench", bench_study=archive, bench_run="again").stdout
        assert (lab.home / "seen").read_text() == SEEN
        said += lab.run([BIN / "fsrig", "compare", archive, "results/again", "--json"]).stdout
        said += lab.run([BIN / "fsrig", "plan", "study.yml", "--json"]).stdout
        assert "Pl4nted" not in said + capsys.readouterr().out
        assert not found_in(derived(lab.results / "again"), PLANTED)


class Refusing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked = self.path
        self.send_error(403)


@pytest.mark.parametrize(
    "output",
    ["", pytest.param("-v", marks=pytest.mark.long), pytest.param("default", marks=pytest.mark.long)],
)
def test_an_error_does_not_print_an_address_from_a_vault(output):
    with Lab(fio_sha256="0" * 64) as lab, http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        lab.variables |= {
            "fsrig_cache_dir": str(lab.home / "cache"),
            "fio_tarball": "{{ mine }}&k=Pl4ntedJoined",
        }
        lab.env |= {"no_proxy": "127.0.0.1"} | (
            {"ANSIBLE_STDOUT_CALLBACK": output} if output == "default" else {}
        )
        vault(lab, f"mine: http://127.0.0.1:{server.server_port}/Pl4ntedPath/fio.tar?a=Pl4ntedQuery")
        workload = "{tool: fio, env: {TOKEN: Pl4ntedEnv}, options: {rw: read, size: 4m, runtime: 1}}"
        study = lab.write("study.yml", f"{{filesystems: [ext4], workloads: {{w: {workload}}}}}")
        said = lab.playbook("bench", *["-v"] * (output == "-v"), bench_study=study, check=False).stdout
        server.shutdown()
        assert server.asked == "/Pl4ntedPath/fio.tar?a=Pl4ntedQuery&k=Pl4ntedJoined"
        assert "could not be fetched" in " ".join(said.split())
        assert "Pl4nted" not in said
