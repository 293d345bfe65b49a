"""The errors that labelsift raises, and the wording that they share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class UnreachableRate(InputError):
    """More noise was asked for than its kind can make."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that calls it."""


def listed(names: Collection[object], most: int = 8) -> str:
    """The first few names, quoted, for a message.

    >>> listed(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = [f"'{str(name)[:80]}'" for name, _ in zip(names, range(most), strict=False)]
    rest = len(names) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def check_choice(what: str, name: object, options: Collection[str]) -> None:
    if not isinstance(name, str) or name not in options:
        raise InputError(f"There is no {what} '{name}'. Choose from {listed(options, 30)}.")


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a third-party parser raises on a damaged file into an `InputError`."""
    try:
        yield
    except (InputError, Cancelled):
        raise
    except Exception as error:
        raise InputError(
            f"'{name}' cannot be read as {kind} ({str(error)[:200] or type(error).__name__}). "
            "Check that the file is complete and that its name ends as its format demands."
        ) from error
