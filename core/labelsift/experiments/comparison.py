"""Methods side by side: making the runs that are missing, and the leaderboard."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

import labelsift
from labelsift.base.arrays import Array, Floats
from labelsift.base.device import one_hot
from labelsift.base.errors import Cancelled, InputError, listed
from labelsift.base.parallel import AtHome, in_parallel
from labelsift.base.run import Run
from labelsift.experiments.arena import CURVES, Arena, Entry, Result
from labelsift.experiments.ties import is_tie, ranked
from labelsift.methods.catalogue import BASELINE
from labelsift.methods.neighbouring import gap_between

Key = tuple[Entry, int]


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """The runs that were asked for. `results` may be shared with other choices on that arena."""

    arena: Arena
    entries: Sequence[Entry]
    seeds: Sequence[int]
    results: dict[Key, Result] = field(default_factory=dict)
    failures: dict[Entry, str] = field(default_factory=dict)
    under_way: dict[Key, list[Array]] = field(default_factory=dict)

    @property
    def missing(self) -> list[Key]:
        """Seed by seed, so that every method shows early."""
        keys = ((entry, seed) for seed in self.seeds for entry in self.entries)
        return [key for key in keys if key not in self.results and key[0] not in self.failures]

    def complete(self, run: Run, keep: Path | None = None) -> None:
        """A run that fails is noted, and stops no other. `keep` is a folder for finished runs."""
        paths = {key: self._path(key, run, keep) for key in self.missing} if keep else {}
        for key in (key for key, path in paths.items() if path.exists()):
            with np.load(paths[key]) as stored:
                self.results[key] = Result(
                    float(stored["seconds"]),
                    stored["curve"],
                    stored["guesses"],
                    stored["confidence"],
                )
        missing, arena = self.missing, self.arena
        if isinstance(arena.recipe.model, nn.Module):  # it may draw from torch's global generator
            run = replace(run, n_jobs=1)
        # Small steps are bound by Python's lock, and large data is costly to send.
        apart = len(missing) * len(arena.rows) > 40_000 and arena.data.features.X.size < 10**7
        share = len(missing) / (len(self.seeds) * len(self.entries))
        work = partial(_attempt, arena.portable(), AtHome(self._note))
        try:
            for at, found in enumerate(in_parallel(work, missing, run.part(1 - share, 1), apart)):
                key = missing[at]
                if isinstance(found, str):
                    self.failures[key[0]] = found
                    continue
                self.results[key] = found
                if key in paths:
                    paths[key].parent.mkdir(parents=True, exist_ok=True)
                    np.savez(part := paths[key].with_suffix(".part.npz"), **vars(found))
                    part.replace(paths[key])
        finally:
            for key in missing:
                self.under_way.pop(key, None)

    def _note(self, key: Key, points: list[Array]) -> None:
        self.under_way[key] = points

    def _path(self, key: Key, run: Run, keep: Path) -> Path:
        about = repr((labelsift.__version__, self.arena.key, *key, run.device))
        return keep / f"{hashlib.sha256(about.encode()).hexdigest()[:32]}.npz"

    def finished(self, entry: Entry) -> list[Result]:
        return [self.results[entry, seed] for seed in self.seeds if (entry, seed) in self.results]

    def _hits(self, entry: Entry) -> Floats:
        """(seeds, scored rows)."""
        rows = self.arena.scored
        guesses = np.array([result.guesses[rows] for result in self.finished(entry)])
        return (guesses == self.arena.holdout.answers[rows]).astype(float)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Best first. Methods that tie share a rank; `spread` is the deviation over the seeds."""
        hits = {entry: self._hits(entry) for entry in self.entries if self.finished(entry)}
        order = sorted(hits, key=lambda entry: (not entry.clean, -hits[entry].mean()))
        ranks = ranked({entry: hits[entry] for entry in order if not entry.clean})
        checked = self.arena.verified[self.arena.scored] >= 0
        records = [
            {
                "name": entry.name,
                "method": entry.method,
                "rank": ranks.get(entry),
                "accuracy": own.mean(),
                "spread": own.mean(1).std(ddof=1) if len(own) > 1 else np.nan,
                "against_plain": self._against_plain(entry, hits),
                "on_verified": own[:, checked].mean() if checked.any() else np.nan,
                "gap": self._gap(entry),
                "seconds": np.mean([result.seconds for result in self.finished(entry)]),
                "seeds": len(own),
                "trusted": entry.trusted,
            }
            for entry in order
            for own in [hits[entry]]
        ]
        board = pd.DataFrame(records, columns=BOARD).astype({"rank": "Int64"}).set_index("name")
        return board.drop(
            columns=[name for name in ("on_verified", "gap") if board[name].isna().all()]
        )

    @property
    def about_groups(self) -> bool:
        asked = self.arena.data.sensitive is not None or any(
            e.method == "fair" for e in self.entries
        )
        return asked and self.arena.sensitive is not None

    def _gap(self, entry: Entry) -> float:
        """Between the groups' predictions, on the held-out rows."""
        rows, groups = self.arena.scored, self.arena.sensitive
        if not self.about_groups or groups is None or not 2 <= len(np.unique(groups[rows])) <= 100:
            return np.nan
        guesses = (torch.tensor(result.guesses[rows]) for result in self.finished(entry))
        n_classes, groups = len(self.arena.data.classes), groups[rows]
        return float(
            np.mean([gap_between(one_hot(own, n_classes), torch.tensor(groups)) for own in guesses])
        )

    @property
    def coverage(self) -> pd.DataFrame:
        """Each method's accuracy on the share of held-out rows that it is most confident of."""
        rows, parts = self.arena.scored, []
        counts = np.unique(np.linspace(0.1 * len(rows), len(rows), 19).astype(int).clip(1))
        for entry in (entry for entry in self.entries if self.finished(entry)):
            sure = np.array([result.confidence[rows] for result in self.finished(entry)])
            hits = np.take_along_axis(self._hits(entry), np.argsort(-sure, kind="stable"), 1)
            accuracy = hits.mean(0).cumsum()[counts - 1] / counts
            parts.append(
                pd.DataFrame(
                    {"name": entry.name, "coverage": counts / len(rows), "accuracy": accuracy}
                )
            )
        return pd.concat(parts or [pd.DataFrame(columns=["name", "coverage", "accuracy"])])

    def _against_plain(self, entry: Entry, hits: Mapping[Entry, Floats]) -> str:
        """Plain training with the same trusted rows, that is."""
        plain = Entry(BASELINE, trusted=entry.trusted)
        if entry == plain or plain not in hits:
            return ""
        if is_tie(hits[entry], hits[plain]):
            return "tie"
        return "better" if hits[entry].mean() > hits[plain].mean() else "worse"

    @property
    def answer(self) -> str:
        """The result in one sentence."""
        board = self.leaderboard
        first = board[board["rank"].fillna(0) == 1]
        plain = board["accuracy"].get(Entry(BASELINE).name)
        if first.empty or plain is None:
            return "No comparison has finished."
        best, names = first["accuracy"].iloc[0], list(first.index)
        if Entry(BASELINE).name in names:
            return f"No method clearly beats plain training, which reaches {plain:.1%}."
        if len(names) > 3:
            names = [*names[:2], f"{len(names) - 2} others"]
        leaders = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        verb = "leads at" if len(names) == 1 else "tie for the lead at up to"
        return f"{leaders} {verb} {best:.1%}, against {plain:.1%} for plain training."

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each point of each run, a run under way included."""
        found = {key: np.array(points) for key, points in dict(self.under_way).items() if points}
        found |= {key: result.curve for key, result in dict(self.results).items()}
        parts = [
            pd.DataFrame(found[entry, seed], columns=CURVES).assign(name=entry.name, seed=seed)
            for entry in self.entries
            for seed in self.seeds
            if (entry, seed) in found
        ]
        return pd.concat(parts or [pd.DataFrame(columns=[*CURVES, "name", "seed"])])

    def predictions(self, name: str) -> pd.DataFrame:
        """Of every row, by the first seed's model. `name` is a method or a leaderboard line."""
        done = [entry for entry in self.entries if self.finished(entry)]
        entry = next((each for each in done if name in (each.name, each.method)), None)
        if entry is None:
            raise InputError(
                f"No run of '{name}' has finished. Use {listed([e.name for e in done])}."
            )
        data, result = self.arena.data, self.finished(entry)[0]
        columns = {
            "given": data.labels.to_numpy(),
            "predicted": data.classes.named(result.guesses),
            "confidence": result.confidence,
            "trained_on": np.isin(np.arange(len(data)), self.arena.rows),
        }
        return pd.DataFrame(columns, data.index)


def _attempt(arena: Arena, note: AtHome, key: Key, run: Run) -> Result | str:
    """The result, or why there is none."""
    (entry, seed), points = key, list[Array]()
    note(key, points)
    try:
        return arena.run(entry, replace(run.part(0, 1, entry.name), seed=seed), points.append)
    except Cancelled:
        raise
    except InputError as error:
        return str(error)
    except Exception as error:
        logging.getLogger("labelsift").exception("%s failed", entry.name)
        return f"It failed with {type(error).__name__}; see the log."


BOARD = ["name", "method", "rank", "accuracy", "spread", "against_plain", "on_verified", "gap"]
BOARD += ["seconds", "seeds", "trusted"]
