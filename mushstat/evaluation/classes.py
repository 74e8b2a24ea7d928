"""How well each of several classes is told from the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mushstat.evaluation.heldout import HeldOut, resampled
from mushstat.stats.bootstrap import Bootstrap, Scorer, covariance, fold_inflation, replicate
from mushstat.stats.intervals import intervals
from mushstat.stats.predictions import Predictions


def class_areas(held: HeldOut, bootstrap: Bootstrap) -> pd.DataFrame:
    """The AUC of each class that is present, with the interval that a binary response would get."""
    predictions = resampled(held.predictions)
    present = np.flatnonzero(predictions.class_sizes).tolist()
    scorers = [Scorer(_against_the_rest(predictions, event), ["auc"]) for event in present]
    replicates = replicate(scorers, bootstrap)
    variances = fold_inflation(predictions.n_folds) * covariance(replicates, replicates)
    rows = [
        np.append(scorer.estimates, intervals(scorer, scorer.estimates, variance, bootstrap.level))
        for scorer, variance in zip(scorers, variances[:, None], strict=True)
    ]
    labels = pd.Index([held.outcome.classes[event] for event in present], tupleize_cols=False)
    return pd.DataFrame(rows, labels, ["estimate", "conf_low", "conf_high"])


def _against_the_rest(predictions: Predictions, event: int) -> Predictions:
    risk = predictions.probability[:, :, event]
    return replace(
        predictions,
        probability=np.stack([1 - risk, risk], axis=-1),
        y=(predictions.y == event).astype(np.int64),
        positive=1,
    )
