"""Encoded rows on disk, found again by their content."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

import numpy as np

from labelsift.base.arrays import Floats
from labelsift.base.folders import cache_folder


class VectorCache:
    """The vectors of one encoder, as float16. It holds hashes and never the content itself."""

    def __init__(self, database: sqlite3.Connection, encoder: str) -> None:
        self._database, self._encoder = database, encoder
        database.execute(
            "CREATE TABLE IF NOT EXISTS vectors (encoder, key, vector, PRIMARY KEY (encoder, key))"
        )

    def find(self, keys: Iterable[bytes]) -> dict[bytes, Floats]:
        query = "SELECT vector FROM vectors WHERE encoder = ? AND key = ?"
        rows = {key: self._database.execute(query, (self._encoder, key)).fetchone() for key in keys}
        return {key: np.frombuffer(row[0], np.float16) for key, row in rows.items() if row}

    def add(self, vectors: Mapping[bytes, Floats]) -> None:
        rows = [(self._encoder, key, vector.tobytes()) for key, vector in vectors.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)


@contextmanager
def vector_cache(encoder: str, on_disk: bool) -> Iterator[VectorCache]:
    if on_disk:
        cache_folder().mkdir(parents=True, exist_ok=True)
    place = cache_folder() / "vectors.sqlite" if on_disk else ":memory:"
    with closing(sqlite3.connect(place, timeout=60)) as database:
        yield VectorCache(database, encoder)
