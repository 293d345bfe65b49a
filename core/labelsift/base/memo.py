"""A bounded store of results that threads can share."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any


class Memo:
    """Computes each key once, also when two threads ask at once, and keeps the latest `size`."""

    def __init__(self, size: int = 16) -> None:
        self._size, self._name = size, uuid.uuid4().hex
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def __reduce__(self) -> tuple[Any, tuple[str, int]]:
        """It travels empty. Copies that reach one worker are one store, which its tasks share."""
        return _copy, (self._name, self._size)

    def get[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        with self._lock:
            lock, held = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with lock:
            if not held:
                held.append(compute())
            return held[0]


@lru_cache(4)
def _copy(name: str, size: int) -> Memo:
    return Memo(size)


def once[Result](compute: Callable[[], Result]) -> Callable[[], Result]:
    """Like `functools.cache`, but it can be pickled."""
    return partial(Memo(1).get, None, compute)
