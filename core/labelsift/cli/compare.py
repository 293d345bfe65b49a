"""`labelsift compare`"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import labelsift
from labelsift.base.folders import cache_folder
from labelsift.cli.options import BAD_INPUT, add_data_options, data_options

if TYPE_CHECKING:
    from labelsift.compared import Comparison


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="labelsift compare",
        description="Train by several methods on one split, with the same model, budget and seeds.",
        epilog="Finished runs are kept, so the same command resumes after Ctrl+C. Example: "
        "labelsift compare pets.csv --label species --methods auto gce:q=0.5 co_teaching",
    )
    parser.add_argument("file", nargs="?", help="a table, a folder of images or a zip")
    parser.add_argument("--list", action="store_true", help="print the methods and their settings")
    add = parser.add_argument_group("training").add_argument
    add("--methods", nargs="+", metavar="NAME", help="such as gce or gce:q=0.5, or all")
    add("--model", default="mlp", help="mlp (default), linear or cnn")
    add("--epochs", type=int, help="default: by the size of the data")
    add("--seeds", type=int, default=3, help="how many (default: 3)")
    add("--noise", type=float, default=0, metavar="RATE", help="first flip this share of labels")
    add(
        "--noise-kind",
        default="symmetric",
        metavar="KIND",
        help="symmetric, pair, sparse, instance, open_set",
    )
    add("--reviews", metavar="FILE", help="answers saved from the app, to trust or to score on")
    add("--offer-trusted", action="store_true", help="also to methods that can do without")
    add("--fresh", action="store_true", help="neither use nor keep finished runs")
    add(
        "--jobs",
        type=int,
        default=-1,
        metavar="N",
        help="runs at once (default: one for each core)",
    )
    add("--device", default="auto", help="auto (default), cpu, cuda or mps")
    add = parser.add_argument_group("results").add_argument
    add("--out", metavar="FILE", help="the leaderboard")
    add("--predictions", metavar="FILE", help="of every row, by the method that leads")
    add("--json", action="store_true", help="print the leaderboard as JSON")
    add("--quiet", action="store_true", help="show no progress bar")
    return parser


def command(arguments: list[str]) -> int:
    parser = _parser()
    names = add_data_options(parser)
    given = parser.parse_args(arguments)
    if given.list:
        for name, info in labelsift.METHODS.items():
            print(f"{name}: {info.idea}")
            for key, own in info.settings.items():
                print(f"    {key} = {' | '.join(own.options) or own.default}: {own.about}")
        return 0
    if not given.file:
        parser.error("name a file to compare methods on")
    from labelsift.data import export
    from labelsift.experiments.entries import USUAL

    shared = {"device": given.device, "progress": not given.quiet}
    data = labelsift.load(given.file, **shared, **data_options(given, names))
    for path in filter(None, (given.out, given.predictions)):
        export.safe_target(data.source, path)  # refuse before the long work
        export.listing(data.labels.to_frame("label")[:1], Path(path).suffix)
    noisy = labelsift.inject_noise(data, given.noise, kind=given.noise_kind).data
    audited = given.reviews and labelsift.audit(noisy, **shared).load_reviews(given.reviews)
    chosen = list(labelsift.METHODS) if given.methods == ["all"] else given.methods
    comparison = labelsift.compare(
        audited or noisy,
        methods=chosen or USUAL,
        model=given.model,
        epochs=given.epochs,
        seeds=given.seeds,
        offer_trusted=given.offer_trusted,
        n_jobs=given.jobs,
        keep=None if given.fresh else cache_folder() / "runs",
        **shared,
    )
    if comparison.leaderboard.empty:
        print(f"labelsift: {next(iter(comparison.failed.values()))}", file=sys.stderr)
        return BAD_INPUT
    _report(comparison, given)
    return 0


def _report(comparison: "Comparison", given: argparse.Namespace) -> None:
    from labelsift.data import export
    from labelsift.data.formats.compose import composed

    board, source = comparison.leaderboard.reset_index(), comparison.arena.data.source
    if given.out:
        export.save(source, given.out, composed(board, Path(given.out).suffix or ".csv"))
    if given.predictions:
        table = comparison.predictions(board.dropna(subset="rank")["name"].iloc[0])
        export.save(
            source, given.predictions, export.listing(table, Path(given.predictions).suffix)
        )
    summary = {
        "leaderboard": json.loads(board.to_json(orient="records")),
        "notes": comparison.notes,
        "failed": comparison.failed,
    }
    print(json.dumps(summary, indent=2) if given.json else comparison)
