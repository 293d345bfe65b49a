"""Answers on disk, as they are given. The log only grows, so two tabs cannot undo each other."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass

from labelsift.base.errors import InputError
from labelsift.base.folders import data_folder
from labelsift.data.dataset import Dataset
from labelsift.detect.review_files import Review

LOCAL = ""  # the owner of answers given on one's own machine, which never expire
HOSTED_DAYS = 30
SCHEMA = """
CREATE TABLE IF NOT EXISTS answers_v1 (
    number INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT, digest TEXT, event TEXT, answer TEXT,
    time REAL, UNIQUE (owner, digest, event)
)
"""


@dataclass(frozen=True)
class ReviewStore:
    """One owner's answers on one data set."""

    data: Dataset
    owner: str = LOCAL

    def add(self, events: Mapping[str, Review]) -> None:
        """Keys name the events. One that is sent twice is stored once."""
        rows = [
            (self.owner, self.data.digest, event, json.dumps(review.as_json()), time.time())
            for event, review in events.items()
        ]
        with _database() as database:
            database.executemany(
                "INSERT OR IGNORE INTO answers_v1 VALUES (NULL, ?, ?, ?, ?, ?)", rows
            )

    def reviews(self) -> tuple[Review, ...]:
        """The latest answer on each row."""
        query = "SELECT answer FROM answers_v1 WHERE owner = ? AND digest = ? ORDER BY number"
        with _database() as database:
            found = database.execute(query, (self.owner, self.data.digest)).fetchall()
        log = (Review.from_json(json.loads(answer), len(self.data)) for (answer,) in found)
        latest = {review.row: review for review in log}
        return tuple(r for r in latest.values() if r.drop or r.label is not None)


def remove_expired() -> None:
    """Forget a visitor's answers on a data set once the last of them is `HOSTED_DAYS` old."""
    with _database() as database:
        database.execute(
            "DELETE FROM answers_v1 WHERE (owner, digest) IN (SELECT owner, digest FROM answers_v1"
            " WHERE owner != ? GROUP BY owner, digest HAVING max(time) < ?)",
            (LOCAL, time.time() - HOSTED_DAYS * 86_400),
        )


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    try:
        data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with (
            closing(sqlite3.connect(data_folder() / "reviews.sqlite", timeout=30)) as database,
            database,
        ):
            database.execute(SCHEMA)
            yield database
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            "The store of reviews cannot be used. Free some disk space, or set LABELSIFT_HOME "
            "to a folder that can be written."
        ) from error
