"""Exporting a run, and searching all that may be shared."""

import base64
import gzip
import json
import re
import subprocess

from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main


def exported(run, folder, *options):
    """The archive, and the folder that tar makes of it."""
    folder.mkdir()
    assert main(["export", str(run), "-o", str(folder), *options]) == 0
    (archive,) = folder.iterdir()
    subprocess.run(["tar", "-xf", archive], cwd=folder, check=True)
    unpacked = folder / archive.name.removesuffix(".tar.gz")
    subprocess.run(["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=unpacked, check=True)
    return archive, unpacked


def derived(run):
    names = ("report.txt", "report.html", "details.txt", "samples.csv", "claims.json")
    return [*(run / name for name in names), *run.glob("charts/*")]


def found_in(paths, pattern):
    """Each match in these files and their names, also inside gzip and a study's shipped files."""
    found = set()
    for path in (path for path in paths if path.is_file()):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if path.suffix == ".pdf":
            content = subprocess.check_output(["pdftotext", path, "-"])
        if path.name == "study.json":
            files = (
                it for each in json.loads(content)["workloads"].values() for it in each["files"].values()
            )
            content += b"\n".join(base64.b64decode(it["content"]) for it in files)
        # Long base64 may spell a short word by chance, and details.txt folds its lines.
        text = re.sub(r"[\w+/]{200,}|\\\n *", "", content.decode("latin-1"))
        found |= {f"{word} in {path.name}" for word in re.findall(pattern, f"{path.name} {text}")}
    return sorted(found)
