import pickle

import pytest

import mushstat as ms


@pytest.fixture(scope="module")
def fitted():
    data = ms.datasets.make_mushrooms(10).rename(columns={"gill_size": "gill-size"})
    data["odor"] = data["odor"].cat.rename_categories({"almond": "<b>&", "anise": "$5-$10"})
    data.loc[:2, "edibility"] = None
    formula = "edibility ~ odor + `gill-size` + stem_root + k"
    return ms.fit(formula, data.assign(k=1), ["elastic_net", "tree"], repeats=2)


def test_the_printout_names_the_cases_the_event_and_the_winner(fitted):
    text = str(fitted)

    assert "297 cases used, 3 predictors" in text
    assert "Positive class: poisonous" in text
    assert "3 cases left out for a missing response" in text
    assert "Left out as constant: 'k'" in text
    assert "5-fold cross-validation, repeated 2 times" in text
    assert f"Selected: {fitted.method} (" in text
    assert all(f"{mean:.4f}" in text for mean in fitted.leaderboard["mean"])


def test_the_summary_sets_accuracy_beside_the_no_information_rate(fitted):
    summary = fitted.summary(threshold=0.3)
    accuracy = fitted.evaluate(threshold=0.3).loc["accuracy", "estimate"]
    truth = fitted.confusion().sum(axis=1)
    (line,) = (line for line in summary.splitlines() if line.startswith("  accuracy"))

    assert f"{accuracy:.3f}" in line
    assert f"no-information rate {truth.max() / truth.sum():.3f}" in line
    assert repr(summary) == str(summary)


def test_users_text_stays_text(fitted):
    summary = pickle.loads(pickle.dumps(fitted.summary()))

    assert "<b>&, $5-$10" in summary
    assert "&lt;b&gt;&amp;, $5-$10" in summary._repr_html_()
    assert "<b>" not in summary._repr_html_()
    assert "<td" in fitted._repr_html_()
