"""labelsift finds the wrong labels in classification data, shows why, and helps to fix them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelsift.base.errors import InputError

if TYPE_CHECKING:
    from labelsift.api import audit, compare, noise_curves, plot_noise_curves
    from labelsift.data.dataset import Dataset
    from labelsift.data.load import load
    from labelsift.data.samples import load_sample
    from labelsift.functions import (
        class_thresholds,
        confident_joint,
        find_issues,
        inject_noise,
        label_quality,
        out_of_sample_probs,
    )
    from labelsift.methods.catalogue import METHODS
    from labelsift.methods.estimator import RobustClassifier
    from labelsift.result import Audit

__version__ = "0.1.0"
__all__ = [
    "METHODS",
    "Audit",
    "Dataset",
    "InputError",
    "RobustClassifier",
    "audit",
    "class_thresholds",
    "compare",
    "confident_joint",
    "find_issues",
    "inject_noise",
    "label_quality",
    "load",
    "load_sample",
    "noise_curves",
    "out_of_sample_probs",
    "plot_noise_curves",
]
_HOMES = {
    "METHODS": "methods.catalogue",
    "RobustClassifier": "methods.estimator",
    "Dataset": "data.dataset",
    "load": "data.load",
    "load_sample": "data.samples",
    **dict.fromkeys(("Audit", "audit", "compare", "noise_curves", "plot_noise_curves"), "api"),
}


def __getattr__(name: str) -> Any:
    """Import torch and pandas at the first use of a name, and not with the package."""
    if name not in __all__:
        raise AttributeError(f"module 'labelsift' has no attribute '{name}'")
    return getattr(import_module(f"labelsift.{_HOMES.get(name, 'functions')}"), name)


def __dir__() -> list[str]:
    return __all__
