"""`labelsift audit`"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import labelsift
from labelsift.cli.options import TOO_NOISY, add_data_options, data_options

if TYPE_CHECKING:
    from labelsift.pooled import Consensus
    from labelsift.result import Audit

FIXES = ("relabel", "drop", "suggested")


def command(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="labelsift audit",
        description="Find the wrong labels in a table, a folder of images or a zip.",
        epilog="Exits with 0, with 1 if --max-noise is not met, and with 2 on bad input. Example: "
        "labelsift audit pets.csv --label species --out issues.csv "
        "--corrected fixed.csv --fix "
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
    add(
        "--fix",
        choices=FIXES,
        help=(
            "what --corrected does with the flagged rows; suggested drops those of no class "
            "and relabels the rest"
        ),
    )
    add("--changes", metavar="FILE", help="a record of each change that --corrected makes")
    add("--report", metavar="FILE", help="one HTML page with the answer, charts and worst rows")
    add("--annotators", metavar="FILE", help="each annotator's accuracy; needs --annotations")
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
        help=(
            "auto (default), aum, simifeat, o2u, or confident learning on: linear, mlp, knn, "
            "trees, cnn, given"
        ),
    )
    add(
        "--consensus",
        default="labelsift",
        metavar="NAME",
        help=(
            "for --annotations: labelsift (default), majority, dawid_skene, crowdlab, or given "
            "to audit the label column"
        ),
    )
    add("--reviews", metavar="FILE", help="answers saved from the app")
    add("--seed", type=int, default=0, help="default: 0")
    add("--device", default="auto", help="auto (default), cpu, cuda or mps")
    names = add_data_options(parser)
    given = parser.parse_args(arguments)
    if (given.corrected or given.changes) and not (given.fix or given.reviews):
        parser.error("say what to correct: --fix relabel, --fix drop, or --reviews FILE")
    if given.max_noise is not None and not 0 <= given.max_noise <= 1:
        parser.error("--max-noise is a share from 0 to 1, such as 0.05")
    targets = [
        Path(p).resolve()
        for p in (
            given.out,
            given.corrected,
            given.changes,
            given.report,
            given.annotators,
            given.reviews,
        )
        if p
    ]
    if len(set(targets)) < len(targets):
        parser.error("two options name the same file")

    shared = {"device": given.device, "progress": not given.quiet}
    data, pooled = labelsift.load(given.file, **shared, **data_options(given, names)), None
    if given.annotators or (data.votes and given.consensus != "given"):
        method = "labelsift" if given.consensus == "given" else given.consensus
        pooled = labelsift.consensus(data, method=method, seed=given.seed, **shared)
        data = data if given.consensus == "given" else pooled.data
    result = labelsift.audit(data, model=given.model, seed=given.seed, **shared)
    result = result.load_reviews(given.reviews) if given.reviews else result
    _write(result, pooled, given)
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


def _write(result: "Audit", pooled: "Consensus | None", given: argparse.Namespace) -> None:
    from labelsift.data import export

    source, fix = result.data.source, given.fix or "reviewed"
    for path in filter(
        None, (given.out, given.corrected, given.changes, given.report, given.annotators)
    ):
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
    if pooled and given.annotators:
        table = pooled.annotators.reset_index()
        export.save(source, given.annotators, export.composed(table, Path(given.annotators).suffix))


def _summary(result: "Audit") -> dict[str, Any]:
    rate, verdict, score = result.noise_rate, result.verdict, result.score
    summary = {
        "rows": len(result.data),
        "classes": len(result.data.classes),
        "flagged": len(result.suspects),
        "no_class": int(result.no_class.sum()),
        "noise_rate": {"value": rate.value, "low": rate.low, "high": rate.high},
        "trust": verdict.trust,
        "verdict": str(verdict),
        "notes": result.data.notes,
    }
    scored = {} if score is None else vars(score)
    return summary | {name: value if value == value else None for name, value in scored.items()}
