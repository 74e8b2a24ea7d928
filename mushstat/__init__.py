"""R's way of modelling, for statisticians who write reports from scripts.

Start with `fit`. Each name is imported when first used, so a script pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mushstat.errors import MushstatError, MushstatWarning

__version__ = "0.1.0"

_HOMES = {
    "Classifier": "api.estimators",
    "Fit": "api.result",
    "Regressor": "api.estimators",
    "anova": "api.coefficients",
    "associations": "api.descriptives",
    "cluster": "api.clustering",
    "compare": "api.evaluation",
    "describe": "api.descriptives",
    "evaluate": "api.evaluation",
    "export": "api.exporting",
    "factor": "data.factors",
    "fit": "api.fitting",
    "glm": "api.fitting",
    "lm": "api.fitting",
    "load": "api.loading",
    "list_methods": "methods.registry",
    "multiple": "api.imputing",
    "ordered": "data.factors",
    "plot_associations": "api.presentation",
    "quality": "api.descriptives",
    "read": "data.files",
    "relevel": "data.factors",
    "reliability": "api.descriptives",
    "split": "api.splitting",
}

__all__ = [
    "Classifier",
    "Fit",
    "MushstatError",
    "MushstatWarning",
    "Regressor",
    "anova",
    "associations",
    "cluster",
    "compare",
    "datasets",
    "describe",
    "evaluate",
    "export",
    "factor",
    "fit",
    "glm",
    "list_methods",
    "lm",
    "load",
    "multiple",
    "ordered",
    "plot_associations",
    "quality",
    "read",
    "relevel",
    "reliability",
    "split",
]

if TYPE_CHECKING:
    from mushstat import datasets
    from mushstat.api.clustering import cluster
    from mushstat.api.coefficients import anova
    from mushstat.api.descriptives import associations, describe, quality, reliability
    from mushstat.api.estimators import Classifier, Regressor
    from mushstat.api.evaluation import compare, evaluate
    from mushstat.api.exporting import export
    from mushstat.api.fitting import fit, glm, lm
    from mushstat.api.imputing import multiple
    from mushstat.api.loading import load
    from mushstat.api.presentation import plot_associations
    from mushstat.api.result import Fit
    from mushstat.api.splitting import split
    from mushstat.data.factors import factor, ordered, relevel
    from mushstat.data.files import read
    from mushstat.methods.registry import list_methods
else:

    def __getattr__(name: str) -> object:
        if name == "datasets":
            return import_module("mushstat.datasets")
        if name not in _HOMES:
            raise AttributeError(f"module 'mushstat' has no attribute {name!r}")
        return getattr(import_module(f"mushstat.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
