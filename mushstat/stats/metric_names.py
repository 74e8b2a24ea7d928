"""The names by which a user may ask for a metric."""

from collections.abc import Collection

from mushstat.errors import MushstatError, did_you_mean, listing, show

_SYNONYMS = {
    "auc": ("roc_auc", "auroc", "roc", "c_statistic", "c_index", "concordance"),
    "accuracy": ("acc",),
    "balanced_accuracy": ("bal_accuracy",),
    "precision": ("ppv", "positive_predictive_value", "pos_pred_value"),
    "recall": ("sensitivity", "sens", "tpr", "true_positive_rate"),
    "specificity": ("spec", "tnr", "true_negative_rate"),
    "npv": ("negative_predictive_value", "neg_pred_value"),
    "f1": ("f1_score", "f_score", "f_measure", "f_meas"),
    "f2": ("f2_score",),
    "mcc": ("matthews", "matthews_correlation", "matthews_corrcoef"),
    "kappa": ("kap", "cohen_kappa", "cohens_kappa"),
    "log_loss": ("mn_log_loss", "cross_entropy"),
    "brier": ("brier_score", "brier_class", "brier_score_loss"),
    "youden": ("youdens_j", "youden_j", "youden_index", "j", "j_index", "informedness"),
    "rmse": ("root_mean_squared_error", "root_mean_square_error", "rmsd"),
    "mae": ("mean_absolute_error",),
    "r_squared": ("r2", "r²", "r2_score", "rsq", "rsq_trad"),
    "deviance": ("poisson_deviance", "mean_poisson_deviance"),
}


def check_metric(value: object, options: Collection[str] = _SYNONYMS, purpose: str = "") -> str:
    """The name of the metric that `value` stands for, whatever its case and punctuation."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name.casefold()))

    names = {each: name for name in options for each in (name, *_SYNONYMS.get(name, ()))}
    for spelling, name in names.items():
        if isinstance(value, str) and letters(value) == letters(spelling):
            return name
    raise MushstatError(
        f"metric must be one of {listing(options, most=30)}{purpose}; got {show(value)}."
        + did_you_mean(value, names)
    )
