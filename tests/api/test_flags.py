import numpy as np
import pandas as pd
import pytest

import mushstat as ms

ROWS = pd.DataFrame({"g": list("aaaabbbb"), "y": [0, 0, 0, 1, 0, 1, 1, 1]})
CALLS = {
    "bias_correction": lambda flag: ms.associations(ROWS, "cramers_v", flag),
    "codes": ms.datasets.fetch_mushroom,
    "exponentiate": lambda flag: ms.fit("y ~ g", ROWS, "glm", cv=None).tidy(flag),
    "formatted": lambda flag: ms.describe(ROWS, formatted=flag),
    "progress": lambda flag: ms.fit("y ~ g", ROWS, "glm", cv=None, progress=flag),
    "scale": lambda flag: ms.cluster("~ g", ROWS, k=2, scale=flag),
    "taxa": lambda flag: ms.datasets.make_mushrooms(1, taxa=flag),
}


@pytest.mark.parametrize("flag", ["False", pd.NA, np.array([True, False])], ids=repr)
@pytest.mark.parametrize("name", CALLS)
def test_a_flag_is_true_or_false(name, flag):
    with pytest.raises(ms.MushstatError, match=f"{name} must be True or False"):
        CALLS[name](flag)


def test_numpy_booleans_are_flags():
    assert "species" in CALLS["taxa"](np.True_)
    assert "species" not in CALLS["taxa"](np.False_)
