"""Ridge regression on random Fourier features of the Gaussian kernel, cut at 0.5."""

from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from mushstat.design.matrix import ModelMatrix
from mushstat.methods.method import Grid, Parameter, Params, Training
from mushstat.methods.scikit_learn.adapter import Estimator, dummy_method
from mushstat.methods.scikit_learn.cases import check_size
from mushstat.methods.scikit_learn.scaling import column_variances, learn_scaling

DEFAULT_COMPONENTS = 500
# The default values of gamma, as multiples of one over the columns' total variance.
GAMMA_MULTIPLES = (0.1, 0.3, 1.0)


def _build(params: Params, training: Training[ModelMatrix]) -> Estimator:
    # RidgeClassifier regresses on -1/1 and cuts at 0, which is the same as 0/1 cut at 0.5.
    return make_pipeline(
        RBFSampler(gamma=params["gamma"], n_components=params["components"]),
        RidgeClassifier(alpha=params["penalty"]),
    )


def _grid(training: Training[ModelMatrix], chosen: Grid) -> Grid:
    components = chosen.get("components", [DEFAULT_COMPONENTS])
    check_size("kernel_ridge", training.counts, max(components))
    weights = training.counts.sum(axis=1)
    matrix = learn_scaling(training.x, weights, chosen["scale"][0])(training.x)
    variance = column_variances(matrix, weights).sum() or 1.0
    gammas = [float(f"{multiple / variance:.2g}") for multiple in GAMMA_MULTIPLES]
    return {"gamma": gammas, "penalty": [1.0], "components": components}


KERNEL_RIDGE = dummy_method(
    "kernel_ridge",
    "Ridge regression on random Fourier features of the Gaussian kernel, cut at 0.5",
    _build,
    _grid,
    Parameter("gamma", "real", simpler="low"),
    Parameter("penalty", "real", low=1e-12, simpler="high"),
    Parameter("components", "whole", low=1, high=10_000, simpler="low"),
)
