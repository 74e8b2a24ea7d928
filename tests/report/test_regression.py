import re

import pandas as pd

from mushstat.report.regression import penalised_text
from tests.regressions import fit, housing, two_by_two

EXPECTED = """\
Coefficients, as log odds of y = 1: (1 not defined because of singularities)
           Estimate  Std. Error  z value  Pr(>|z|)
Intercept   -1.0986      1.1547   -0.951    0.3414
g[T.b]       2.1972      1.6330    1.346    0.1785
h[T.<b>&]        NA          NA       NA        NA aliased
---
Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1

    Null deviance: 11.09  on 7  degrees of freedom
Residual deviance:  9.00  on 6  degrees of freedom
AIC: 13.00"""


def summary(*arguments, **options):
    return str(fit(*arguments, **options).summary())


def test_the_layout_is_rs():
    data = two_by_two().assign(h=["$"] * 4 + ["<b>&"] * 4)
    assert EXPECTED in summary("y ~ g + h", data, warns="Aliased")


def test_separation_is_marked():
    text = summary("y ~ g", two_by_two([0, 0, 1, 1, 1, 1, 1, 1]), warns="Separation")
    assert re.search(r"g\[T.b\] +Inf +NA +NA +NA separated", text)


def test_the_scale_and_the_clusters_are_named():
    text = summary("Sat ~ Cont", housing(), weights="Freq", groups="Type")
    assert "each class against Sat = 'Low'" in text
    assert "High: Cont[T.Low]" in text
    assert "cluster-robust, over 4 groups of Type: the jackknife" in text
    assert re.search(r"t value +df +Pr\(>\|t\|\)", text)
    assert "a higher Sat" in summary("Sat ~ Cont", housing(), "ordinal", weights="Freq")


def test_a_long_penalised_table_shows_its_largest():
    table = pd.DataFrame({"estimate": range(0, -50, -1)}, [f"x{i}" for i in range(50)])
    lines = penalised_text(table, "log odds").splitlines()
    assert lines[0] == "Non-zero coefficients (49 of 50), as log odds:"
    assert [line.split()[0] for line in lines[2:-2]] == [f"x{i}" for i in range(10, 50)]
