"""Over generated frames and formulas, a call succeeds or raises MushstatError, and nothing else."""

import pickle
import warnings
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import mushstat as ms
from mushstat.design.matrix import model_matrix
from mushstat.design.new_rows import read_rows
from mushstat.formula.functions import FUNCTION_NAMES
from mushstat.formula.tokens import quote_name
from tests.designs import learn_design

GRIDS = {
    "elastic_net": {"penalty": [0.1, 0.01], "mixture": 0.5},
    "tree": {"ccp_alpha": [0, 0.02], "min_leaf": 1},
    "forest": {"trees": 3, "min_leaf": 1},
    "knn": {"k": [1, 3]},
    "glm": {},
}
NAMES = {name: name for name in ("y", "g", "o", "flag", "k", "x", "z", "v")}
MORE = settings(max_examples=5 * settings.default.max_examples)

methods = st.sampled_from(list(GRIDS))
na_actions = st.sampled_from(["keep", "omit", "impute"])
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
variables = st.sampled_from(
    [
        *("{g}", "{o}", "{flag}", "{k}", "{x}", "factor({k})", "ordered({k})", "C({g}, Sum)"),
        *("C({o}, Helmert)", "relevel({g}, 'b')", "log({k})", "scale({x})", "I({x} > 0)"),
        *("I({k}^2 - {x})", "I({o} > 'low' & {flag})", "poly({x}, 2)", "ns({x}, 2)"),
        *("bs({x}, df=4)", "cr({x}, df=3)"),
    ]
)
right_sides = st.recursive(
    variables,
    lambda side: st.builds("({} {} {})".format, side, st.sampled_from("+++*:/-"), side),
    max_leaves=4,
)
explicit = st.builds("{}{}".format, right_sides, st.sampled_from(["", "", " - 1"]))
implied = st.sampled_from([".", ". - {g}", "(. - {o} - {x})^2"])
# Each kind of response: the start of its formula, and its family.
responses = st.sampled_from(
    [
        ("{y} ~ ", None),
        ("I({y} == 'yes') ~ offset({z} / 4) + ", None),
        ("cbind({v}, {k}) ~ ", None),
        ("{z} ~ ", "gaussian"),
        ("{z} ~ ", "gamma"),
        ("{v} ~ ", "negative_binomial"),
        ("{v} ~ offset(log({z})) + ", "poisson"),
    ]
)


def models(sides):
    return st.builds(lambda start, side: (start[0] + side, start[1]), responses, sides)


formulas = models(explicit | implied)


@st.composite
def tidy_frames(draw):
    rng, n = draw(generators), draw(st.integers(12, 60))
    frame = pd.DataFrame(
        {
            "y": rng.choice(["no", "yes", "maybe"][: draw(st.integers(2, 3))], n),
            "g": rng.choice(list("abc"), n),
            "o": ms.ordered(rng.choice(["low", "mid", "high"], n), ["low", "mid", "high"]),
            "flag": rng.random(n) < 0.5,
            "k": rng.integers(1, 5, n),
            "x": rng.normal(size=n).round(1),
            "z": rng.lognormal(size=n).round(2) + 0.01,
            "v": rng.poisson(2, n),
        }
    )
    return frame.mask(rng.random(frame.shape) < draw(st.sampled_from([0, 0.05, 0.2])))


CELLS = [
    [None],
    [0, 1],
    [True, False, None],
    ["a", "b", "B", " a", "", None, "(missing)", "low"],
    [1, 2, 3, "2", " ", pd.NA],
    [0.0, -0.0, 1e-300, 1e99, -2.5, np.nan],
    [1.5, np.inf, 2**70],
    ["1,5", "2.5", "?", "007"],
    [1, "a", 2.5, True, b"x", (1, 2)],
    [pd.Timestamp(0), pd.NaT],
    [[1], {"a": 1}],
]


@st.composite
def wild_frames(draw):
    frame, rng = draw(tidy_frames()), draw(generators)
    for name in draw(st.lists(st.sampled_from(list(NAMES)), max_size=2)):
        cells = draw(st.sampled_from(CELLS))
        column = pd.Series([cells[at] for at in rng.integers(len(cells), size=len(frame))])
        with suppress(TypeError, ValueError):
            column = column.astype(draw(st.sampled_from([column.dtype, object, "category"])))
        frame[name] = column
    frame.index = frame.index // draw(st.sampled_from([1, 3]))
    return frame.iloc[: draw(st.sampled_from([None, None, None, 0, 1, 5]))]


@contextmanager
def only_our_complaints():
    with warnings.catch_warnings(), suppress(ms.MushstatError):
        warnings.simplefilter("ignore", ms.MushstatWarning)
        yield


def fit(formula, frame, method, na_action, names=NAMES, **options):
    formula, options["family"] = formula
    text = formula.format(**{key: quote_name(name) for key, name in names.items()})
    grid = GRIDS[method]
    return ms.fit(
        text, frame, method, grid=grid, cv=2, na_action=na_action, **{"n_jobs": 1, **options}
    )


def predictions(formula, frame, method, na_action, new, **options):
    """The probabilities or means, or None if the input is refused."""
    with only_our_complaints():
        return outputs(fit(formula, frame, method, na_action, **options), new).to_numpy()
    return None


def outputs(model, new):
    has_classes = model._study.table.outcome.kind == "classes"
    return pd.DataFrame((model.predict_proba if has_classes else model.predict)(new, unseen="na"))


@given(formulas, wild_frames(), wild_frames(), methods, na_actions)
def test_a_model_answers_or_explains_and_leaves_its_input_alone(formula, old, new, method, na):
    before = old.copy(deep=True), new.copy(deep=True)
    with only_our_complaints():
        model = pickle.loads(pickle.dumps(fit(formula, old, method, na)))
        assert model.method in str(model)
        predicted = outputs(model, new)
        assert predicted.index.equals(new.index)
        if predicted.shape[1] > 1:
            np.testing.assert_allclose(predicted.dropna().sum(axis=1), 1)
        assert model.predict(new, unseen="na").isna().equals(predicted.isna().all(axis=1))
        model.evaluate(new, n_boot=20, unseen="na")
    assert_frame_equal(old, before[0])
    assert_frame_equal(new, before[1])


@given(wild_frames())
def test_descriptions_answer_or_explain_and_leave_their_input_alone(frame):
    before = frame.copy(deep=True)
    for call in (
        lambda: ms.associations(frame),
        lambda: ms.describe(frame, by="y"),
        lambda: ms.quality(frame, "y"),
        lambda: ms.split(frame, strata="y", groups="k"),
        lambda: ms.relevel(ms.factor(frame["g"]), "a"),
    ):
        with only_our_complaints():
            call()
    assert_frame_equal(frame, before)


@MORE
@given(formulas, tidy_frames(), methods, na_actions, generators)
def test_row_order_dtypes_n_jobs_and_weights_change_no_prediction(formula, frame, method, na, rng):
    counted = frame.assign(n=rng.integers(0, 3, len(frame)))
    repeated = frame.loc[frame.index.repeat(counted["n"])]
    expected = predictions(formula, repeated, method, na, frame)
    assume(expected is not None)
    dtypes = {"y": "category", "g": "string", "flag": "boolean", "k": "Int64", "x": object}
    for other, options in (
        (repeated.sample(frac=1, random_state=rng), {"n_jobs": 2}),
        (repeated.astype(dtypes), {}),
        (counted, {"weights": "n"}),
    ):
        found = predictions(formula, other, method, na, frame, **options)
        np.testing.assert_array_equal(found, expected)


column_names = st.text(st.sampled_from("aC1é _-.:+~()`'\"\\$#"), min_size=1, max_size=4).map(
    str.strip
)


@given(
    formulas, tidy_frames(), methods, st.lists(column_names, min_size=8, max_size=8, unique=True)
)
def test_renaming_columns_changes_no_prediction(formula, frame, method, labels):
    # A name that also spells a stretch of the formula is rightly refused as ambiguous.
    assume(all(label not in formula[0] or label.isalnum() for label in labels))
    expected = predictions(formula, frame, method, "keep", frame)
    assume(expected is not None)
    names = dict(zip(NAMES, labels, strict=True))
    renamed = frame.rename(columns=names)
    found = predictions(formula, renamed, method, "keep", renamed, names=names)
    np.testing.assert_array_equal(found, expected)


@given(models(explicit), tidy_frames(), methods, st.permutations(list(NAMES)))
def test_column_order_changes_no_prediction(formula, frame, method, order):
    expected = predictions(formula, frame, method, "keep", frame)
    assume(expected is not None)
    found = predictions(formula, frame[order], method, "keep", frame[order[::-1]])
    np.testing.assert_array_equal(found, expected)


FUNCTIONS = [*FUNCTION_NAMES, "Q", "offset", "cbind"]
CONSTANTS = ["0", "1", "2", "3", "-1", "0.5", "1e999", "'a'", "'low'", "TRUE", "None", "Sum"]
ATOMS = [*NAMES, "x", "x", "`x`", ".", *CONSTANTS]
KEYWORDS = ["df", "degree", "knots", "levels", "raw", "ref", "intercept", "lower_bound", "counts"]
OPERATORS = [*"+-*/^:>&|,=~", "**", "==", "%in%", "%%"]
atoms = st.sampled_from(ATOMS)


def longer(parts):
    argument = parts | st.builds("{}={}".format, st.sampled_from(KEYWORDS), parts)
    arguments = st.lists(argument, max_size=2).map(", ".join)
    return (
        st.builds("{}({}, {})".format, st.sampled_from(FUNCTIONS), parts, arguments)
        | st.builds("{} {} {}".format, parts, st.sampled_from(OPERATORS), parts)
        | st.builds(str.format, st.sampled_from(["I({})", "({})", "[{}]", "!{}", "-{}"]), parts)
    )


expressions = st.recursive(atoms, longer, max_leaves=6)
scraps = st.sampled_from([*FUNCTIONS, *ATOMS, *OPERATORS, *"()()[]{}`'\"\\#@;\n\0 "])
soups = st.lists(scraps | st.characters(), max_size=10).map("".join)


@MORE
@given(st.just("y") | st.just("y") | expressions | soups, expressions | soups, tidy_frames())
def test_any_text_is_a_formula_or_is_explained(left, right, frame):
    with only_our_complaints():
        blueprint, table = learn_design(f"{left} ~ {right}", frame)
        assert np.isfinite(model_matrix(table.features).dense()).all()
        assert len(read_rows(blueprint, frame[:1], "na").position) == 1
