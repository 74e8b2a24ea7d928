"""The verbs that read a model's coefficients."""

import pandas as pd

from mushstat.api.base import Verbs
from mushstat.methods.contract import HasCoefficients


class CoefficientVerbs(Verbs):
    """Coefficients, their tests and intervals, and what they mean as risks."""

    def coef(self) -> pd.Series | pd.DataFrame:
        """The coefficients, as R's ``coef``; a column for each class if there are over two."""
        tuned = self._answering(
            "coefficients", lambda t: isinstance(t.model, HasCoefficients), "'glm' or 'elastic_net'"
        )
        assert isinstance(tuned.model, HasCoefficients)
        columns, values = tuned.model.coefficients()
        terms = pd.Index([column.name for column in columns], name="term")
        if values.ndim == 1:
            return self._signed(pd.Series(values, terms, name="estimate"))
        classes = self._study.table.response.classes[-values.shape[1] :]
        return self._signed(pd.DataFrame(values, terms, pd.Index(classes, name="class")))

    def _regression_summary(self) -> str | None:
        return None
