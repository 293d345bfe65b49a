"""The options that every command shares."""

import argparse
from typing import Any

TOO_NOISY, BAD_INPUT = 1, 2


def add_data_options(parser: argparse.ArgumentParser) -> list[str]:
    """The options of `load`, and their names."""
    group = parser.add_argument_group("reading the data")
    add = group.add_argument
    options = [
        add(
            "--label", dest="labels", metavar="COLUMN", help="the label column, or a file of labels"
        ),
        add("--ignore", nargs="+", action="extend", metavar="COLUMN", help="columns to leave out"),
        add("--groups", metavar="COLUMN", help="rows with one value never predict each other"),
        add("--split", metavar="COLUMN", help="train or test; no model learns from test rows"),
        add("--true-labels", metavar="COLUMN", help="used only to score the flags"),
        add("--trusted", metavar="COLUMN", help="verified labels, or yes/no; for training"),
        add("--sensitive", metavar="COLUMN", help="each row's group, for the method fair"),
        add(
            "--annotations",
            metavar="SOURCE",
            help="several labels a row: a file, or columns such as 'label_*'",
        ),
        add(
            "--pred-probs",
            metavar="SOURCE",
            help="out-of-sample probabilities: a file, or columns such as 'p_*'",
        ),
        add(
            "--classes", nargs="+", metavar="NAME", help="the class of each column of probabilities"
        ),
        add("--embeddings", metavar="SOURCE", help="a file, or columns such as 'e*'"),
        add(
            "--kind",
            dest="columns",
            nargs=2,
            action="append",
            metavar=("COLUMN", "KIND"),
            help="overrule a guess: number, category, date, text, image, …",
        ),
        add(
            "--no-merge",
            dest="merge_labels",
            action="store_const",
            const=False,
            help="keep 'Cat' and 'cat' apart",
        ),
        add("--separator", metavar="SIGN", help="between cells (default: found)"),
        add(
            "--decimal",
            choices=[".", ","],
            metavar="SIGN",
            help="the decimal mark (default: found)",
        ),
        add(
            "--header",
            type=int,
            metavar="LINE",
            help="the line of column names, or 0 for none (default: found)",
        ),
        add("--sheet", metavar="NAME", help="of a workbook (default: found)"),
        add("--encoding", metavar="NAME", help="of a text file, such as cp1251 (default: found)"),
        add(
            "--text-encoder",
            metavar="MODEL",
            help="a hub name, a folder, or 'ngrams' for no download",
        ),
        add(
            "--image-encoder",
            metavar="MODEL",
            help="a hub name, a folder, or 'pixels' for no download",
        ),
        add(
            "--image-root",
            metavar="FOLDER",
            help="where a column's image paths start (default: beside the table)",
        ),
    ]
    return [option.dest for option in options]


def data_options(given: argparse.Namespace, names: list[str]) -> dict[str, Any]:
    options = {name: getattr(given, name) for name in names if getattr(given, name) is not None}
    return options | ({"columns": dict(options["columns"])} if "columns" in options else {})
