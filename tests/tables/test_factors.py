import pandas as pd
import pytest

import mushstat as ms

SIZES = pd.Series(["m ", "s", "", "l", None], index=list("vwxyz"), name="size")


def described(factor):
    return factor.cat.categories.tolist(), factor.cat.codes.tolist(), factor.cat.ordered


def test_factor_trims_sorts_and_keeps_the_index():
    factor = ms.factor(SIZES)
    assert described(factor) == (["l", "m", "s"], [1, 2, -1, 0, -1], False)
    assert (factor.name, factor.index.tolist()) == ("size", list("vwxyz"))
    assert described(ms.factor([10.0, 2.0, None])) == ([2, 10], [1, 0, -1], False)


def test_ordered_takes_the_order_given_and_factor_removes_it():
    ordered = ms.ordered(SIZES, ["s", "m", "l", "xl"])
    assert described(ordered) == (["s", "m", "l", "xl"], [1, 0, -1, 2, -1], True)
    assert described(ms.factor(ordered)) == (*described(ordered)[:2], False)


def test_relevel_moves_one_level_to_the_front():
    assert described(ms.relevel(SIZES, "s")) == (["s", "l", "m"], [2, 0, -1, 1, -1], False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.factor("size"), "one column of values"),
        (lambda: ms.ordered(SIZES, ["s", "m"]), "'l' are not among"),
        (lambda: ms.ordered(SIZES, ["s", "m", "l", "s"]), "twice"),
        (lambda: ms.ordered(SIZES, "sml"), "list of labels"),
        (lambda: ms.relevel(SIZES, "S"), "Did you mean 's'"),
        (lambda: ms.relevel(ms.ordered(SIZES, ["s", "m", "l"]), "m"), "ordered factor"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(ms.MushstatError, match=message):
        call()
