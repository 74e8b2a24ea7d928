"""The labels that stand for variables' names wherever a person reads them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from mushstat.data.labels import clean
from mushstat.errors import MushstatError, show


def variable_labels(data: Any, labels: object = None) -> dict[str, str]:
    """`labels` by name, over those in ``data.attrs["labels"]``. A blank label is none.

    Names that the data lack are allowed, so that one dict serves a whole study.
    """
    if not isinstance(labels, Mapping | None):
        raise MushstatError(
            f"labels must be a dict such as {{'age': 'Age (years)'}}; got {show(labels)}."
        )
    for name, label in (labels or {}).items():
        if not isinstance(label, str | None):
            raise MushstatError(f"The label of {show(name)} must be text; got {show(label)}.")
    # Any program may have written to attrs, so what is not a label there is passed over.
    own = data.attrs.get("labels") if isinstance(data, pd.DataFrame | pd.Series) else None
    pairs = [*(own.items() if isinstance(own, Mapping) else ()), *(labels or {}).items()]
    found = {clean(str(name)): isinstance(text, str) and clean(text) for name, text in pairs}
    return {name: label for name, label in found.items() if label}


def distinct_labels(labels: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """The labels of `names`. One that would stand for two variables is followed by the name."""
    names = list(dict.fromkeys(names))
    uses = Counter(labels.get(name, name) for name in names)
    return {
        name: labels[name] if uses[labels[name]] == 1 else f"{labels[name]} ({name})"
        for name in names
        if labels.get(name, name) != name
    }
