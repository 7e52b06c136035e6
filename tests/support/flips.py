"""Flipping one bit at a time in a copy of a real run, and classifying what `status` and `report` then say."""

import contextlib
import io
import json
import random
import shutil
from collections import Counter, defaultdict
from unittest import mock

from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import build

TRACEBACK, UNANNOUNCED, NAMED = "traceback", "verdict changed unannounced", "file named"
UNNAMED, HARMLESS = "damage reported, file not named", "nothing said, same verdicts"


def _ask(run):
    """The exit codes, all that was printed, and the verdicts. No chart is drawn, and no page."""
    page = mock.Mock(charts=[], problems=[], html=str)
    said = io.StringIO()
    without_page = mock.patch.object(build, "Page", return_value=page)
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said), without_page:
        codes = [main([command, str(run)]) for command in ("status", "report")]
    claims = [] if any(codes) else json.loads((run / "claims.json").read_text())["claims"]
    return any(codes), " ".join(said.getvalue().split()), [claim["verdict"] for claim in claims]


def outcomes(saved, folder, count):
    """Each kind of record is hit equally often, since the small files matter as much as the large."""
    run, kinds = shutil.copytree(saved, folder / saved.name), defaultdict(list)
    for file in sorted([run / "run.json", run / "study.json", *run.glob("hosts/**/*.json*")]):
        kinds[file.parent.name if file.parent.name in ("blocks", "raw", "details") else file.name].append(
            file
        )
    refused, usual, verdicts = _ask(run)
    assert not refused
    assert ".json" not in usual
    draw, table, found = random.Random(saved.name), (run / "samples.csv").read_bytes(), Counter()
    for _ in range(count):
        file = draw.choice(draw.choice(list(kinds.values())))
        content = bytearray(sound := file.read_bytes())
        content[draw.randrange(len(content))] ^= 1 << draw.randrange(8)
        file.write_bytes(content)
        try:
            refused, said, now = _ask(run)
        except Exception:
            found[TRACEBACK] += 1
        else:
            if file.name in said:
                found[NAMED] += 1
            elif refused or any(word in said for word in ("damaged", "is missing", "lacking", "has lost")):
                found[UNNAMED] += 1
            else:
                found[HARMLESS if now == verdicts else UNANNOUNCED] += 1
        file.write_bytes(sound)
        (run / "samples.csv").write_bytes(table)
        (run / "samples.csv.1").unlink(missing_ok=True)
    return found
