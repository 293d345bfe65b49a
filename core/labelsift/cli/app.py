"""`labelsift [FILE]`"""

import argparse
from pathlib import Path

import labelsift
from labelsift.base.errors import InputError
from labelsift.cli.options import add_data_options, data_options
from labelsift.launch import launch


def command(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="labelsift",
        description="Find and fix wrong labels. With no command, this opens the app.",
        epilog="Without the app: labelsift audit --help, and labelsift compare --help",
    )
    parser.add_argument("file", nargs="?", help="a table, a folder of images or a zip to open")
    parser.add_argument("--port", type=int, help="default: 8501, or the next free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--version", action="version", version=labelsift.__version__)
    names = add_data_options(parser)
    given = parser.parse_args(arguments)
    if given.file and not Path(given.file).exists():
        raise InputError(f"There is no file or folder '{given.file}'. Check the path.")
    options = {"X": given.file, **data_options(given, names)} if given.file else {}
    for name in (
        "X",
        "pred_probs",
        "embeddings",
        "annotations",
        "text_encoder",
        "image_encoder",
        "image_root",
        "labels",
    ):
        column = name == "labels" and not Path(options.get(name, "")).is_file()
        if name in options and not column and Path(options[name]).exists():
            options[name] = str(Path(options[name]).absolute())  # the app runs in its own folder
    return launch(options, given.port, browser=not given.no_browser)
