"""Saving a fit's selected method, with what can be told of its training without a row."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

import pandas as pd

import mushstat
from mushstat.api.presentation import PresentationVerbs
from mushstat.errors import MushstatError, check_flag, held_warnings
from mushstat.report import files
from mushstat.report import summary as parts
from mushstat.report.sample import Sample
from mushstat.report.text import Verbatim

# Variance inflation takes a factoring for each term, which would make a wide model slow to save.
MOST_FOR_VIF = 200


class SavingVerbs(PresentationVerbs):
    """The verb of `Fit` that hands it over."""

    def save(self, path: str | PathLike[str], include_rows: bool = False) -> Path:
        """Write the selected method to a file that `load` opens, in this or any later release.

        The file is a zip of JSON and plain arrays. It holds no training row, index or group
        label, except the levels of predictors and random terms. In R: ``saveRDS`` after
        ``butcher``.

        Parameters
        ----------
        path
            The file to write, such as ``"model.mushstat"``. One that exists is replaced only once
            the new one is complete.
        include_rows
            Allow the training rows into the file, if the method needs them. Only ``"knn"`` does.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        from mushstat.storage.studies import check_method

        file = files.check_file(path, "model.mushstat")
        check_method(self._study.selected, check_flag("include_rows", include_rows))
        with held_warnings():
            content = self._content()
        files.write_whole(file, content)
        return file

    def _content(self) -> bytes:
        from mushstat.storage.records import TABLES, Record
        from mushstat.storage.studies import write_study

        study, tables, covariance = self._study, dict[str, pd.DataFrame](), None
        for verb in TABLES:
            if verb != "vif" or len(tables.get("tidy", ())) <= MOST_FOR_VIF:
                with suppress(MushstatError):  # The model has no such table.
                    table = getattr(self, verb)()
                    tables[verb] = table.to_frame() if isinstance(table, pd.Series) else table
        if study.selected.method.likelihood:
            covariance = self.vcov().to_numpy()
        details = parts.predictors(study)
        if regression := self._regression_summary():
            details.append(Verbatim(regression))
        if study.folds:
            details.append(parts.performance(self.evaluate(), Sample(study.blueprint, study.table)))
        printout = parts.saved_printout(study)
        record = Record(study.table.n_cases, tuple(printout), tuple(details), tables, covariance)
        return write_study(study, record, mushstat.__version__)
