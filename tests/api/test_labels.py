"""Labels stand for names wherever a person reads, and nowhere else."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import mushstat as ms
from tests.reports import all_text, sections

LABELS = {"y_y": "Relapse", "a_a": "Age (years)", "g_g": "Ward", "c_c": "Country", "s_s": "Site"}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"a_a": rng.normal(50, 9, 300), "g_g": rng.choice([*"pqr"], 300)})
    frame["y_y"] = np.where((rng.random(300) < 0.4) & (frame["g_g"] != "r"), "yes", "no")
    frame.loc[:4, "a_a"] = np.nan
    frame = frame.assign(c_c="NZ", s_s=np.arange(300) % 30)
    frame.attrs["labels"] = LABELS | {"g_g": "Old"}
    return frame


@pytest.fixture(scope="module")
def fit(data):
    formula = "y_y ~ ns(a_a, 3) + g_g + c_c"
    with pytest.warns(ms.MushstatWarning, match="Where Ward is 'r'"):
        return ms.glm(formula, data, cv=3, groups="s_s", labels={"g_g": "Ward"})


def test_the_printout_and_the_report_name_no_column_outside_the_formula(fit):
    for text in (repr(fit), str(fit.summary()), all_text(sections(fit))):
        text = text.replace(fit.formula, "").replace("'g_g[T.r]'", "")  # As coef() has it.
        assert all(label in text for label in LABELS.values())
        assert not re.findall(r".{0,30}(?:(\w)_\1|ns\().{0,30}", text), text


def test_tables_of_numbers_keep_the_names_and_carry_the_labels(fit):
    table = fit.tidy(level=0.9)
    assert "g_g" in set(table["variable"])
    assert (table.attrs["labels"]["g_g"], table.attrs["level"]) == ("Ward", 0.9)
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


def test_a_plot_takes_labels_over_the_fits_and_leaves_the_fit_alone(fit):
    figure = fit.plot("proportions", labels={"g_g": "Clinic"}).figure
    assert {"Clinic", "Age (years)"} <= {text.get_text() for text in figure.findobj(Text)}
    assert "Clinic" not in str(fit.summary())


def test_a_split_keeps_labels(data):
    assert all(side.attrs["labels"] == data.attrs["labels"] for side in ms.split(data))


@pytest.mark.parametrize(
    ("terms", "shown"),
    [
        ("poly(a_a, 2) + factor(s_s)", ["Age", "s_s"]),
        ("a_a + I(a_a^2)", ["Age", "Age²"]),
        ("ns(log(a_a), df=2) + I(`s_s` > 3)", ["log(Age)", "s_s > 3"]),
        ("a_a + ns(a_a, 2)", ["Age", "ns(Age, 2)"]),
    ],
)
def test_a_term_is_called_by_what_it_measures(data, terms, shown):
    plain = pd.DataFrame(dict(data.items()))
    plain.attrs = {}
    fit = ms.fit(f"y_y ~ {terms}", plain, "knn", grid={"k": 3}, cv=None, labels={"a_a": "Age"})
    blueprint = fit._study.blueprint
    assert list(map(blueprint.label, blueprint.layout.predictors)) == shown
