import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest

import mushstat as ms

DATA = ms.datasets.make_mushrooms(4)
TERMS = "scale(stem_width) + ns(stem_height, 2) + I(ring_number > 'none')"
MAKERS = {
    "Fit": lambda: ms.fit(f"edibility ~ {TERMS}", DATA, "firth", cv=None),
    "Clustering": lambda: ms.cluster("~ scale(stem_width) + bruises", DATA, k=2),
    "Classifier": lambda: ms.Classifier(f"~ {TERMS}", "firth", cv=None).fit(DATA, DATA.edibility),
}


@pytest.fixture(scope="module", params=MAKERS)
def model(request):
    return MAKERS[request.param]()


def test_a_pickle_holds_nothing_that_depends_on_the_version_of_python(model):
    modules = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    again = Watching(io.BytesIO(pickle.dumps(model))).load()
    assert "mushstat.formula.syntax" in modules
    assert not modules & {"ast", "_ast", "types", "marshal"}
    assert list(again.predict(DATA)) == list(copy.copy(model).predict(DATA))


def test_another_versions_pickle_is_refused_before_its_contents_are_read(model, monkeypatch):
    with monkeypatch.context() as then:
        then.setattr(ms, "__version__", "0.0.7")
        written = pickle.dumps(model, protocol=2)
    moved = written.replace(b"mushstat.design.blueprint", b"mushstat.design.elsewhere")
    assert moved != written
    with pytest.raises(ms.MushstatError, match=r"written by mushstat 0\.0\.7"):
        pickle.loads(moved)


def test_a_pickle_without_a_version_is_refused():
    with pytest.raises(ms.MushstatError, match="an earlier version"):
        pickle.loads(b"\x80\x02cmushstat.api.result\nFit\n)\x81.")


def business_table(n_rows=4_000):
    random = np.random.default_rng(0)
    numbers = {f"x{at}": random.normal(size=n_rows) for at in range(10)}
    factors = {f"f{at}": pd.Categorical(random.choice(list("abcd"), n_rows)) for at in range(10)}
    return pd.DataFrame(numbers | factors).assign(y=random.poisson(2, n_rows))


def test_a_pickled_glm_is_under_twice_the_size_of_its_data():
    data = business_table()
    assert len(pickle.dumps(ms.glm("y ~ .", data, "poisson"))) < 2 * len(pickle.dumps(data))


@pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")
@pytest.mark.parametrize(
    "right", ["poly(x0, 2) * f0 + x1 + offset(x2 / 9)", "x0 + x1 + f1 + (1 | f0)", "x0 + x0:f2"]
)
def test_what_a_large_pickle_leaves_out_is_made_again(right):
    data = business_table()
    data.loc[:30, ["x1", "f1"]] = None
    fitted = ms.glm(f"y ~ {right}", data, "poisson", na_action="keep")
    for again in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted), copy.copy(fitted)):
        pd.testing.assert_frame_equal(again.tidy(), fitted.tidy(), rtol=1e-12)
        pd.testing.assert_frame_equal(again.augment(), fitted.augment(), rtol=1e-12)
