"""The `labelsift` command. It imports the engine only once there is work for it."""

import io
import sys

from labelsift.base.errors import InputError
from labelsift.cli import app, audit, compare
from labelsift.cli.options import BAD_INPUT

COMMANDS = {"audit": audit.command, "compare": compare.command}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name may not fit the locale
    try:
        if arguments and arguments[0] in COMMANDS:
            return COMMANDS[arguments[0]](arguments[1:])
        return app.command(arguments)
    except InputError as error:
        print(f"labelsift: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130
