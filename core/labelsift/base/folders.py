"""Where labelsift finds its own files, and where it keeps the user's."""

import os
from pathlib import Path

import platformdirs


def app_folder() -> Path:
    """The folder that holds `pages` and `assets`: inside an installed wheel, or the checkout."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / "_app"
    return bundled if bundled.is_dir() else package.parents[1]


def cache_folder() -> Path:
    """For what can be computed again."""
    return Path(os.environ.get("LABELSIFT_CACHE") or platformdirs.user_cache_dir("labelsift"))


def data_folder() -> Path:
    """For what must not be lost."""
    return Path(os.environ.get("LABELSIFT_HOME") or platformdirs.user_data_dir("labelsift"))
