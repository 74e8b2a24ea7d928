"""A study's selected method as a file, and a study without rows from such a file."""

import io
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from mushstat.design.cases import Cases, CaseTable
from mushstat.errors import MushstatError, held_warnings
from mushstat.methods.recalibration import Recalibration
from mushstat.methods.registry import find_method
from mushstat.process import library_warnings
from mushstat.resampling.selection import Scores
from mushstat.resampling.study import Study, Tuned
from mushstat.storage import archive
from mushstat.storage.blueprints import read_blueprint, typical_row, write_blueprint
from mushstat.storage.entries import DamageError, Document, Entry, write_label
from mushstat.storage.models import METHODS, read_model, write_model
from mushstat.storage.records import Record, read_record, write_record

# The rows on which a file must predict as the fit does before it is written, and how closely.
TRIAL_ROWS, TOLERANCE = 200, 1e-7


class Saved(NamedTuple):
    """A study that has no cases, what was recorded of them, and the file's bytes."""

    study: Study
    record: Record
    content: bytes


def check_method(tuned: Tuned, include_rows: bool) -> None:
    """Refuse a method that cannot be saved, or not without leave to write its rows."""
    name = tuned.method.name
    if name not in METHODS or tuned.method.description != find_method(name).description:
        raise MushstatError(
            f"{name!r} is your own estimator, and saving it would take a pickle, which runs code "
            "when it is loaded. Save one of list_methods(), or pickle this fit for your own use."
        )
    if name == "knn" and not include_rows:
        raise MushstatError(
            "'knn' predicts from the training rows, so its file would hold every one of them. "
            "Pass include_rows=True if they may be shared, or save another method, as in "
            "m['forest'].save(path)."
        )


def write_study(study: Study, record: Record, release: str) -> bytes:
    """The file's content, which has been read back and has predicted as the study does."""
    tuned, table = study.selected, study.table
    line = tuned.recalibration
    document = {
        "written_by": f"mushstat {release}",
        "design": write_blueprint(study.blueprint, table.outcome),
        "method": tuned.method.name,
        "params": {name: write_label(value) for name, value in tuned.params.items()},
        "state": write_model(tuned.method, tuned.original.model, table),
        "recalibration": line and _write_recalibration(line),
        "metric": study.metric,
        "seed": study.seed,
        "record": write_record(record),
    }
    content = archive.pack(document)
    again = read_study(io.BytesIO(content), "This model cannot be saved").study.selected
    x = table.features.take(
        np.arange(0, table.features.n_rows, 1 + table.features.n_rows // TRIAL_ROWS)
    )
    expected = tuned.predict(x)
    if not np.allclose(again.predict(x), expected, TOLERANCE, TOLERANCE, equal_nan=True):
        raise MushstatError(
            f"This {tuned.method.name!r} model cannot be saved, since as plain arrays it would "
            "lose digits of its predictions. Centre and scale its numbers, and fit again."
        )
    return content


def with_recalibration(content: bytes, line: Recalibration, record: Record) -> Saved:
    """A saved model with this line, and a record that has no table, in place of its own."""
    changes = {"recalibration": _write_recalibration(line), "record": write_record(record)}
    return read_study(io.BytesIO(archive.amend(content, changes)), "It cannot be recalibrated")


def read_study(file: IO[bytes], refusal: str) -> Saved:
    """What `write_study` wrote. Any fault gives a `MushstatError` that opens with `refusal`."""
    remedy = "Copy it again, or save it again from its fit"
    try:
        with held_warnings(), library_warnings(), np.errstate(all="ignore"):
            entry = archive.unpack(file)
            study, record = _read_study(entry), read_record(entry["record"])
    except archive.LimitError as error:
        raise MushstatError(f"{refusal}: {error}.") from None
    except DamageError as error:
        raise MushstatError(f"{refusal}: it is damaged or altered: {error}. {remedy}.") from None
    except Exception as error:
        # zipfile, zlib, json, NumPy and pandas each have errors of their own for bad input.
        raise MushstatError(
            f"{refusal}: it is cut off, altered, or no file from Fit.save "
            f"({str(error)[:200].rstrip('.')}). {remedy}."
        ) from error
    file.seek(0)
    return Saved(study, record, file.read())


def _read_study(entry: Entry) -> Study:
    blueprint = read_blueprint(entry["design"])
    outcome, x = blueprint.outcome, typical_row(blueprint)
    assert outcome is not None
    method = find_method(entry["method"].choice(METHODS))
    tuned = Tuned(
        method=method,
        candidates=({name: value.label() for name, value in entry["params"].items()},),
        scores=Scores(np.empty((1, 0)), np.full(1, np.nan)),
        best=0,
        out_of_fold={},
        model=read_model(method, entry["state"], x, outcome),
        n_classes=outcome.width,
    )
    if line := entry["recalibration"].optional(lambda at: _read_recalibration(at, outcome.width)):
        tuned = tuned.recalibrated(line)
    none = np.arange(0)
    cases = Cases(row=none, y=none, count=none, group=None, fold=np.empty((0, 0), int))
    return Study(
        blueprint=blueprint,
        table=CaseTable(outcome, pd.DataFrame(), x.take(none), cases),
        folds=(),
        tuned=(tuned,),
        metric=entry["metric"].choice(outcome.metrics),
        select="best",
        seed=entry["seed"].whole(0, 2**64),
        n_jobs=1,
    )


def _write_recalibration(line: Recalibration) -> Document:
    return {
        "link": line.link,
        "intercepts": line.intercepts,
        "slopes": line.slopes,
        "margin": line.margin,
    }


def _read_recalibration(entry: Entry, width: int) -> Recalibration:
    return Recalibration(
        link=entry["link"].choice(("logit", "log", "identity")),
        intercepts=tuple(each.real() for each in entry["intercepts"].sized(width)),
        slopes=tuple(each.real() for each in entry["slopes"].sized(width)),
        margin=entry["margin"].real(0),
    )
