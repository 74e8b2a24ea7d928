"""SPSS, Stata and SAS files, with their labels."""

from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mushstat.data.labels import FEW_LEVELS, clean
from mushstat.errors import MushstatError, listing, show, warn

_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read(
    path: str | PathLike[str],
    *,
    catalog: str | PathLike[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read an SPSS, Stata or SAS file, as haven's ``read_sav`` and ``as_factor`` do in R.

    Value labels become factors in code order, ordered only where the file says that the variable
    is ordinal. A measurement with a few labelled codes stays a number. Declared missing values
    are missing.

    Parameters
    ----------
    path
        A ``.sav``, ``.zsav``, ``.por``, ``.dta``, ``.sas7bdat`` or ``.xpt`` file.
    catalog
        The ``.sas7bcat`` file that holds the value labels of a ``.sas7bdat`` file.
    encoding
        The encoding of the text, such as ``"latin1"``, where the file names none or a wrong one.

    Returns
    -------
    pandas.DataFrame
        With the variables' labels in ``attrs["labels"]``.
    """
    data, about = _parse(path, catalog, encoding)
    columns = {}
    for name, values in data.items():
        labels = about.value_labels.get(about.variable_to_label.get(name), {})
        missing = about.missing_ranges.get(name, [])
        is_number = about.readstat_variable_types[name] != "string"
        if not is_number:
            values = values.mask(values == "")
        elif values.dtype == object and values.dropna().map(type).isin([int, float]).all():
            values = pd.to_numeric(values)
        # Stata and SAS label their special missing values under a letter.
        labels = {code: x for code, x in labels.items() if isinstance(code, str) != is_number}
        for span in missing:
            values = values.mask(values.between(span["lo"], span["hi"]))
            labels = {code: x for code, x in labels.items() if not span["lo"] <= code <= span["hi"]}
        measure = about.variable_measure.get(name)
        columns[name] = _labelled(values, labels, measure) if labels else values
    frame = pd.DataFrame(columns)
    frame.attrs["labels"] = {name: x for name, x in about.column_names_to_labels.items() if x}
    return frame


def _parse(path: Any, catalog: Any, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """The codes as they are stored, and pyreadstat's metadata."""
    import pyreadstat

    suffix = Path(path).suffix.lower() if isinstance(path, str | PathLike) else None
    if suffix not in _READERS:
        raise MushstatError(
            f"path must name a file that ends in one of {listing(_READERS)}; got {show(path)}. "
            "For CSV and Excel, use pandas.read_csv and pandas.read_excel."
        )
    if catalog is not None and suffix != ".sas7bdat":
        raise MushstatError("Only a .sas7bdat file has its labels in a catalog. Leave it out.")
    options: dict[str, Any] = {} if encoding is None else {"encoding": encoding}
    # Only then does pyreadstat say which codes are missing, whose labels are no levels.
    extra = {"user_missing": True} if _READERS[suffix] == "read_sav" else {}
    try:
        reader = getattr(pyreadstat, _READERS[suffix])
        data, about = reader(str(path), dates_as_pandas_datetime=True, **options, **extra)
        if catalog is not None:
            about.value_labels = pyreadstat.read_sas7bcat(str(catalog), **options)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, TypeError, ValueError) as error:
        raise MushstatError(
            f"Cannot read {str(path)!r} ({error}). Check that it is a whole {suffix} file, and if "
            "its text is at fault, give its encoding."
        ) from None
    return data, about


def _labelled(values: pd.Series, labels: dict[Any, str], measure: str | None) -> pd.Series:
    """A factor in code order, unless the values are a measurement."""
    if values.dtype.kind in "mM":
        return values
    present = set(values.dropna().unique().tolist())
    bare, coded = sorted(present - labels.keys()), sorted(present & labels.keys())
    is_categorical = measure in ("nominal", "ordinal") and len(bare) <= FEW_LEVELS and bool(coded)
    if values.dtype.kind in "iuf" and len(bare) > len(coded) and not is_categorical:
        step = np.diff(bare).max(initial=1)
        if apart := [code for code in coded if not bare[0] - step <= code <= bare[-1] + step]:
            column, named = f"data[{values.name!r}]", {clean(code): labels[code] for code in apart}
            warn(
                f"{values.name!r} stays a number, with its codes {named}, which the file does not "
                f"declare missing. If they are, use {column}.mask({column}.isin({list(named)}))."
            )
        return values
    codes = sorted(present | labels.keys())
    texts = [clean(labels.get(code, "")) or str(clean(code)) for code in codes]
    uses = Counter(texts)
    levels = [x if uses[x] == 1 else f"{x} ({clean(c)})" for x, c in zip(texts, codes, strict=True)]
    positions = pd.Index(codes).get_indexer(pd.Index(values))
    dtype = pd.CategoricalDtype(levels, ordered=measure == "ordinal")
    return pd.Series(pd.Categorical.from_codes(positions, dtype=dtype), values.index)
