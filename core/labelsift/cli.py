"""The `labelsift` command. It imports the engine only once there is work for it."""

import argparse
import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import labelsift
from labelsift.base.errors import InputError
from labelsift.launch import launch

if TYPE_CHECKING:
    from labelsift.result import Audit

TOO_NOISY, BAD_INPUT = 1, 2
FIXES = ("relabel", "drop")


def _add_data_options(parser: argparse.ArgumentParser) -> list[str]:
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


def _data_options(given: argparse.Namespace, names: list[str]) -> dict[str, Any]:
    options = {name: getattr(given, name) for name in names if getattr(given, name) is not None}
    return options | ({"columns": dict(options["columns"])} if "columns" in options else {})


def _open_app(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="labelsift",
        description="Find and fix wrong labels. With no command, this opens the app.",
        epilog="To audit without the app, see: labelsift audit --help",
    )
    parser.add_argument("file", nargs="?", help="a table, a folder of images or a zip to open")
    parser.add_argument("--port", type=int, help="default: 8501, or the next free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--version", action="version", version=labelsift.__version__)
    names = _add_data_options(parser)
    given = parser.parse_args(arguments)
    if given.file and not Path(given.file).exists():
        raise InputError(f"There is no file or folder '{given.file}'. Check the path.")
    options = {"X": given.file, **_data_options(given, names)} if given.file else {}
    for name in (
        "X",
        "pred_probs",
        "embeddings",
        "text_encoder",
        "image_encoder",
        "image_root",
        "labels",
    ):
        column = name == "labels" and not Path(options.get(name, "")).is_file()
        if name in options and not column and Path(options[name]).exists():
            options[name] = str(Path(options[name]).absolute())  # the app runs in its own folder
    return launch(options, given.port, browser=not given.no_browser)


def _audit(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="labelsift audit",
        description="Find the wrong labels in a table, a folder of images or a zip.",
        epilog="Exits with 0, with 1 if --max-noise is not met, and with 2 on bad input. Example: "
        "labelsift audit pets.csv --label species --out issues.csv --corrected fixed.csv --fix "
        "relabel",
    )
    parser.add_argument(
        "file", help="CSV, TSV, Excel, Parquet, JSON Lines, NumPy, a folder or a zip"
    )
    add = parser.add_argument_group("results").add_argument
    add("--out", metavar="FILE", help="every row with its number, suggestion and flag")
    add(
        "--corrected",
        metavar="FILE",
        help="the input with its labels fixed; needs --fix or --reviews",
    )
    add("--fix", choices=FIXES, help="what --corrected does with the flagged rows")
    add("--changes", metavar="FILE", help="a record of each change that --corrected makes")
    add("--report", metavar="FILE", help="one HTML page with the answer, charts and worst rows")
    add("--json", action="store_true", help="print the summary as JSON")
    add(
        "--max-noise",
        type=float,
        metavar="RATE",
        help="fail if the noise is above this share, such as 0.05, or cannot be judged",
    )
    add("--quiet", action="store_true", help="show no progress bar")
    add = parser.add_argument_group("detection").add_argument
    add(
        "--model",
        default="auto",
        help="auto (default), or confident learning on: linear, mlp, knn, trees, cnn, given",
    )
    add("--reviews", metavar="FILE", help="answers saved from the app")
    add("--seed", type=int, default=0, help="default: 0")
    add("--device", default="auto", help="auto (default), cpu, cuda or mps")
    names = _add_data_options(parser)
    given = parser.parse_args(arguments)
    if (given.corrected or given.changes) and not (given.fix or given.reviews):
        parser.error("say what to correct: --fix relabel, --fix drop, or --reviews FILE")
    if given.max_noise is not None and not 0 <= given.max_noise <= 1:
        parser.error("--max-noise is a share from 0 to 1, such as 0.05")
    targets = [
        Path(p).resolve()
        for p in (given.out, given.corrected, given.changes, given.report, given.reviews)
        if p
    ]
    if len(set(targets)) < len(targets):
        parser.error("two options name the same file")

    detection = {"model": given.model, "seed": given.seed, "device": given.device}
    result = labelsift.audit(
        given.file, progress=not given.quiet, **detection, **_data_options(given, names)
    )
    result = result.load_reviews(given.reviews) if given.reviews else result
    _write(result, given)
    print(json.dumps(_summary(result), indent=2) if given.json else result)
    judged = result.verdict.trust != "none"
    if given.max_noise is not None and (result.noise_rate.value > given.max_noise or not judged):
        found = f"is {result.noise_rate.value:.1%}" if judged else "cannot be judged"
        print(
            f"labelsift: the noise {found}, and --max-noise is {given.max_noise:.1%}",
            file=sys.stderr,
        )
        return TOO_NOISY
    return 0


def _write(result: "Audit", given: argparse.Namespace) -> None:
    from labelsift.data import export

    source, fix = result.data.source, given.fix or "reviewed"
    for path in filter(None, (given.out, given.corrected, given.changes, given.report)):
        export.safe_target(source, path)  # refuse before anything is written
    if given.corrected:
        result.save_corrected(given.corrected, fix)
    if given.out:
        export.save(source, given.out, export.listing(result.table, Path(given.out).suffix))
    if given.changes:
        export.save(
            source, given.changes, export.listing(result.changes(fix), Path(given.changes).suffix)
        )
    if given.report:
        result.save_report(given.report)


def _summary(result: "Audit") -> dict[str, Any]:
    rate, verdict, score = result.noise_rate, result.verdict, result.score
    summary = {
        "rows": len(result.data),
        "classes": len(result.data.classes),
        "flagged": len(result.suspects),
        "noise_rate": {"value": rate.value, "low": rate.low, "high": rate.high},
        "trust": verdict.trust,
        "verdict": str(verdict),
        "notes": result.data.notes,
    }
    scored = {} if score is None else vars(score)
    return summary | {name: value if value == value else None for name, value in scored.items()}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name may not fit the locale
    try:
        return _audit(arguments[1:]) if arguments[:1] == ["audit"] else _open_app(arguments)
    except InputError as error:
        print(f"labelsift: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130
