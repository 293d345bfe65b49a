"""From the methods that were asked for to the lines of a leaderboard."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from labelsift.base.errors import check_choice
from labelsift.experiments.arena import Arena, Entry
from labelsift.methods.catalogue import BASELINE, METHODS

USUAL = ("auto", "confident_learning", "co_teaching", "forward", "gce")


def parsed_method(text: str) -> tuple[str, dict[str, Any]]:
    """
    >>> parsed_method("selfie:restarts=2,epsilon=0.1")
    ('selfie', {'restarts': 2, 'epsilon': 0.1})
    """
    name, _, rest = text.partition(":")
    settings: dict[str, Any] = {}
    for key, _, value in (pair.partition("=") for pair in rest.split(",") if pair):
        settings[key] = value
        with suppress(ValueError):
            settings[key] = int(value) if value.isdigit() else float(value)
    return name, settings


def written_method(name: str, settings: Mapping[str, Any]) -> str:
    return f"{name}:{','.join(f'{key}={value}' for key, value in settings.items())}".removesuffix(
        ":"
    )


def entries_for(arena: Arena, methods: Iterable[Any], offer_trusted: bool = False) -> list[Entry]:
    """A method is a name, "name:setting=value", or a name and a dict. References are added."""
    entries = [Entry(BASELINE)]
    for method in methods:
        name, settings = parsed_method(method) if isinstance(method, str) else method
        check_choice("method", name, METHODS)
        info = METHODS[name]
        own = tuple(sorted(info.checked(settings).items()))
        offered = offer_trusted and "trusted" in info.can_use and (arena.trusted >= 0).any()
        needed = "trusted" in info.needs or settings.get("mentor") == "learned"
        entries.append(Entry(name, own, trusted=bool(needed or offered)))
    if any(entry.trusted for entry in entries) and (arena.trusted >= 0).any():
        entries.insert(1, Entry(BASELINE, trusted=True))
    if (truth := arena.data.truth) is not None and (truth != arena.data.codes)[arena.rows].any():
        entries.append(Entry(BASELINE, clean=True))
    return list(dict.fromkeys(entries))
