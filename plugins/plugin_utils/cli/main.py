"""The fsrig command."""

import argparse
import contextlib
import io
import sys
from typing import Any, TextIO

from ...module_utils.errors import FsrigError
from ...module_utils.process import reset_limits
from ..records import reading
from ..redaction import for_terminal
from . import bisect, compare, export, history, init, plan, report, status, studies

COMMANDS = (init, studies, plan, status, report, compare, history, export, bisect)


class _Filtered:
    """Passes text on to a stream, without secrets and control characters."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(for_terminal(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A title may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    with contextlib.redirect_stdout(_Filtered(sys.stdout)), contextlib.redirect_stderr(_Filtered(sys.stderr)):
        return _run(argv)


def _run(argv: list[str] | None) -> int:
    parser = argparse.ArgumentParser(
        prog="fsrig", description="Plan runs and read their results. To measure, use ansible-playbook."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in COMMANDS:
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=summary, description=summary)
        module.configure(command)
        command.set_defaults(carry_out=module.run)
    arguments = parser.parse_args(argv)
    reset_limits()
    reading.UNCHECKED.clear()
    try:
        return int(arguments.carry_out(arguments))
    except BrokenPipeError:
        return 141
    except (FsrigError, OSError) as error:
        print(f"fsrig: {error}", file=sys.stderr)
        return 2
    except reading.MALFORMED as error:
        if not reading.UNCHECKED:
            raise
        runs = " or ".join(dict.fromkeys(map(str, reading.UNCHECKED)))
        print(
            f"fsrig: A record of {runs} seems damaged ({error!r:.200}). Runs of its format have no "
            "checksums to show which. Compare it with a copy. If it is unchanged, this is a fault in fsrig.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
