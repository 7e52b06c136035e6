"""fsrig from its wheel, in an environment that knows nothing of the checkout."""

import os
import subprocess
import sys

from tests.support.native import BIN, ROOT


def environment(folder, *packages):
    """Install the wheel and these packages under a folder. Returns the variables to run its programs with."""
    venv, uv = folder / "venv", [BIN / "uv", "--quiet", "--system-certs"]
    subprocess.run(
        [*uv, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT], check=True
    )
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    wanted = ["-c", ROOT / "constraints.txt", *folder.glob("*.whl"), *packages]
    subprocess.run([*uv, "pip", "install", "-p", venv, *wanted], check=True)
    kept = {
        name: it for name, it in os.environ.items() if not name.startswith(("ANSIBLE", "PYTHON", "VIRTUAL"))
    }
    others = [it for it in os.environ["PATH"].split(":") if not it.startswith(str(ROOT))]
    return {**kept, "PATH": ":".join([str(venv / "bin"), *others])}
