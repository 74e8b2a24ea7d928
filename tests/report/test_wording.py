from mushstat.report import wording


def test_a_series_can_offer_alternatives():
    assert wording.series("abc", conjunction="or") == "a, b or c"


def test_a_long_series_counts_the_rest():
    assert [wording.series("abcde"[:n], most=3) for n in (1, 2, 3, 5)] == [
        "a",
        "a and b",
        "a, b and c",
        "a, b, c and 2 more",
    ]
