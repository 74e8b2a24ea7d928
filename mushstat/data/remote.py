"""Dask frames, reduced on their cluster to distinct rows with counts."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.frames import as_frame, get_column
from mushstat.data.screening import heed, screen_layout
from mushstat.data.weights import read_weights
from mushstat.errors import MushstatError

# Names are trimmed when a frame is read, so no column of a user's has this one.
_COUNT = " cases"
MAX_REMOTE_ROWS = 1_000_000


def is_remote(data: object) -> bool:
    """Whether `data` is a Dask frame."""
    return hasattr(data, "__dask_graph__") and hasattr(data, "columns")


def read_header(data: Any) -> pd.DataFrame:
    """A Dask frame's columns, with no rows."""
    return as_frame(pd.DataFrame(columns=data.columns))


def collect_counts(
    data: Any, names: Collection[str], weights: str | None
) -> tuple[pd.DataFrame, str]:
    """The distinct rows of these columns, and the name of a further one that counts their cases."""
    from dask.delayed import delayed

    header = read_header(data)
    names = list(dict.fromkeys(names))
    wanted = [str(get_column(header, name).name) for name in [*names, *filter(None, [weights])]]
    as_given = dict(zip(header.columns, data.columns, strict=True))
    selected = data[[as_given[name] for name in dict.fromkeys(wanted)]]
    count = delayed(_count_partition)
    parts = [count(part, names, weights, at == 0) for at, part in enumerate(selected.to_delayed())]
    while len(parts) > 1:
        parts = [delayed(_merge)(parts[at : at + 8]) for at in range(0, len(parts), 8)]
    reduced: pd.DataFrame = parts[0].compute()
    counted = "n"
    while counted in header.columns:
        counted += "_"
    return reduced.rename(columns={_COUNT: counted}), counted


def _count_partition(
    partition: pd.DataFrame, names: list[str], weights: str | None, is_first: bool
) -> pd.DataFrame:
    frame = as_frame(partition)
    if is_first:
        heed(finding for finding in screen_layout(frame) if finding.refuses)
    if weights is None:
        counts: Ints = np.ones(len(frame), dtype=np.int64)
    else:
        counts = read_weights(frame[weights], used=frame.notna().any(axis=1).to_numpy())
    return _add_up(frame[names].assign(**{_COUNT: counts}))


def _merge(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Categories that differ between partitions were never declared, so they are sorted.

    Dask's own union would list them as they came, and the partitions would choose the reference.
    """
    joined = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    for name, dtype in parts[0].dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and joined[name].dtype != "category":
            joined[name] = pd.Categorical(joined[name], ordered=bool(dtype.ordered))
    return _add_up(joined)


def _add_up(counted: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in counted.columns if name != _COUNT]
    distinct = counted.groupby(names, observed=True, dropna=False, as_index=False).sum()
    if len(distinct) > MAX_REMOTE_ROWS:
        widest = distinct[names].nunique().idxmax()
        raise MushstatError(
            f"The Dask frame has over {MAX_REMOTE_ROWS:,} distinct rows, too many to collect. "
            f"{widest!r} has the most values: round it, leave it out, or fit a sample."
        )
    return distinct
