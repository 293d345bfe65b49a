"""labelsift finds the wrong labels in classification data, shows why, and helps to fix them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelsift.base.errors import InputError

if TYPE_CHECKING:  # "as" marks each name as public
    from labelsift.api import audit as audit
    from labelsift.api import compare as compare
    from labelsift.api import compare_detectors as compare_detectors
    from labelsift.api import consensus as consensus
    from labelsift.api import noise_curves as noise_curves
    from labelsift.api import plot_class_sizes as plot_class_sizes
    from labelsift.data.dataset import Dataset as Dataset
    from labelsift.data.load import load as load
    from labelsift.data.samples import load_sample as load_sample
    from labelsift.figures.noise_curves import plot_noise_curves as plot_noise_curves
    from labelsift.functions import class_thresholds as class_thresholds
    from labelsift.functions import confident_joint as confident_joint
    from labelsift.functions import find_issues as find_issues
    from labelsift.functions import inject_noise as inject_noise
    from labelsift.functions import label_quality as label_quality
    from labelsift.functions import out_of_sample_probs as out_of_sample_probs
    from labelsift.lessons.catalogue import lesson as lesson
    from labelsift.methods.catalogue import METHODS as METHODS
    from labelsift.methods.estimator import RobustClassifier as RobustClassifier
    from labelsift.noise.crowd import simulate_annotators as simulate_annotators
    from labelsift.result import Audit as Audit

__version__ = "0.1.0"
_NAMES = {
    "api": "audit compare compare_detectors consensus noise_curves plot_class_sizes",
    "data.dataset": "Dataset",
    "data.load": "load",
    "data.samples": "load_sample",
    "figures.noise_curves": "plot_noise_curves",
    "functions": "class_thresholds confident_joint find_issues "
    "inject_noise label_quality out_of_sample_probs",
    "lessons.catalogue": "lesson",
    "methods.catalogue": "METHODS",
    "methods.estimator": "RobustClassifier",
    "noise.crowd": "simulate_annotators",
    "result": "Audit",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
__all__ = ["InputError"]
__all__ += sorted(_HOMES)


def __getattr__(name: str) -> Any:
    """Import torch and pandas at the first use of a name, and not with the package."""
    if name not in _HOMES:
        raise AttributeError(f"module 'labelsift' has no attribute '{name}'")
    return getattr(import_module(f"labelsift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
