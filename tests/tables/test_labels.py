import io

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mushstat as ms
from mushstat.data.labels import find_levels


@pytest.mark.parametrize(
    ("labels", "levels", "expected"),
    [
        ([2, "1", " a"], [1, "2", "a"], [1, 0, 2]),
        ([1, 2.5, 3], ["01", "2.50", "A3"], [0, 1, -1]),
        (["01", "2.50", "TRUE"], [2.5, 1], [1, 0, 1]),
        ([True, False], ["FALSE", "TRUE"], [1, 0]),
        (["cafe\u0301", "th\xe9"], ["the\u0301", "caf\xe9"], [1, 0]),
        (["1.10", "01", "true"], ["1.1", "1", "TRUE"], [-1, -1, -1]),
        ([1], ["01", "001"], [-1]),
        ([1], ["01", "1"], [1]),
        ([2**60], [f"0{2**60 + 1}"], [-1]),
        ([None, " "], ["None", "a"], [-1, -1]),
    ],
)
def test_a_label_finds_the_one_level_that_it_can_mean(labels, levels, expected):
    assert find_levels(labels, levels).tolist() == expected


@pytest.mark.parametrize("codes", [["038", "250.00", "V45"], ["TRUE", "FALSE", "unsure"]])
def test_a_file_of_new_rows_may_be_parsed_where_training_was_text(codes):
    table = pd.DataFrame({"code": codes * 5, "y": [0, 1, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 0, 1, 0]})
    model, new = ms.fit("y ~ code", table, "glm", cv=None), table.head(2)
    parsed = pd.read_csv(io.StringIO(new.to_csv(index=False)))

    assert pd.api.types.is_numeric_dtype(parsed["code"])
    assert_frame_equal(model.predict_proba(parsed), model.predict_proba(new))


def test_releveling_merges_no_labels():
    assert ms.relevel(["01", "1", "2"], "1").cat.categories.tolist() == ["1", "01", "2"]
