"""The lessons' words: Markdown files that a teacher may edit, each under a head of TOML."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path

from labelsift.base.errors import reading
from labelsift.base.folders import app_folder

OUTCOME = "## What happened"


@dataclass(frozen=True)
class Text:
    title: str
    intro: str
    question: str
    choices: list[str]
    answer: int  # counted from 1
    controls: dict[str, str]  # the wording of each
    outcome: str  # with $names for the facts


def markdown(name: str) -> str:
    """A file in the folder LABELSIFT_LESSONS takes the place of ours."""
    ours = app_folder() / "assets" / "lessons"
    folders = Path(os.environ.get("LABELSIFT_LESSONS") or ours), ours
    return next(
        path for folder in folders if (path := Path(folder, f"{name}.md")).exists()
    ).read_text("utf-8-sig")


def text_of(name: str) -> Text:
    with reading(f"{name}.md", "a lesson"):
        _, head, body = markdown(name).split("+++", 2)
        about, (intro, outcome) = tomllib.loads(head), body.split(OUTCOME)
        text = Text(intro=intro.strip(), outcome=outcome.strip(), **about)
        if not 1 <= text.answer <= len(text.choices):
            raise ValueError("its answer is the number of a choice, from 1")
        return text
