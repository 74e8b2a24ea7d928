"""A real cluster of two worker processes, on loopback."""

import os
import pickle
from pathlib import Path

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin
from sklearn.linear_model import LogisticRegression

import mushstat as ms

FORMULA = "edibility ~ odor + gill_size + ring_number + stem_root"
GRID = {"forest": {"trees": 40}}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.fixture(scope="module")
def data():
    return ms.datasets.make_mushrooms(40, taxa=True)


def assert_same(first, second, data):
    pd.testing.assert_frame_equal(first.tuning, second.tuning)
    pd.testing.assert_frame_equal(first.predict_proba(data), second.predict_proba(data))


class Traffic(SchedulerPlugin):
    """Counts what clients submit."""

    name = "traffic"

    def __init__(self):
        self.keys = []

    def update_graph(self, scheduler, *, keys, **_):
        self.keys += map(str, keys)


def test_tuning_runs_on_the_workers_and_sends_the_table_once(client, data):
    local = ms.fit(FORMULA, data, grid=GRID)
    client.register_plugin(Traffic())
    with joblib.parallel_config(backend="dask"):
        remote = ms.fit(FORMULA, data, grid=GRID)
    keys = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.plugins["traffic"].keys)
    executed = client.run(lambda dask_worker: dask_worker.state.executed_count)

    assert_same(remote, local, data)
    assert sum("Parcel" in key for key in keys) == 1
    assert all(executed.values())


@pytest.mark.parametrize("as_text", [False, True])
def test_a_dask_frame_gives_the_local_result(client, data, tmp_path, as_text):
    data = data.assign(n=np.arange(len(data)) % 3)
    if as_text:
        data = data.astype({"odor": object, "stem_root": object})
    data.to_parquet(tmp_path / "rows.parquet", row_group_size=100)
    remote = dd.read_parquet(tmp_path / "rows.parquet", split_row_groups=True)
    options = {"grid": GRID, "groups": "species", "weights": "n"}
    fitted = ms.fit(FORMULA, remote, **options)

    assert_same(fitted, ms.fit(FORMULA, data, **options), data)
    assert pickle.loads(pickle.dumps(fitted)).nobs == data["n"].sum()
    pd.testing.assert_frame_equal(ms.associations(remote), ms.associations(data))


def test_too_many_distinct_rows_are_refused(client):
    rows = pd.DataFrame({"y": np.arange(1_200_000) % 2, "x": np.arange(1_200_000) / 7})
    remote = dd.from_delayed([client.scatter(part) for part in (rows[:600_000], rows[600_000:])])

    with pytest.raises(ms.MushstatError, match=r"too many to collect\. 'x'"):
        ms.fit("y ~ x", remote)


def test_a_dask_frame_takes_only_a_number_of_folds(client, data):
    with pytest.raises(ms.MushstatError, match="cv must be a number"):
        ms.fit(FORMULA, dd.from_pandas(data, 2), cv=np.arange(len(data)) % 2)


def test_a_fit_survives_losing_a_worker(client, data, tmp_path):
    fuse = tmp_path / "fuse"

    class Fatal(LogisticRegression):
        """Ends the first process that fits it once the fuse is laid."""

        def fit(self, x, y):
            try:
                Path(fuse).unlink()
            except FileNotFoundError:
                return super().fit(x, y)
            os._exit(1)

    local = ms.fit(FORMULA, data, [Fatal(), "tree"])
    before = set(client.run(os.getpid).values())
    fuse.touch()
    with joblib.parallel_config(backend="dask"):
        remote = ms.fit(FORMULA, data, [Fatal(), "tree"])
    client.wait_for_workers(2)

    assert_same(remote, local, data)
    assert set(client.run(os.getpid).values()) != before


@pytest.mark.parametrize("dtype", [object, "category"])
def test_partitions_are_predicted_as_the_manual_says(data, dtype):
    columns = ["odor", "gill_size"]
    m = ms.fit("edibility ~ odor + gill_size + bs(stem_width, 4)", data, "elastic_net", cv=2)
    frame = dd.from_pandas(data.astype(dict.fromkeys(columns, object)), npartitions=3)
    frame = frame if dtype is object else frame.astype(dict.fromkeys(columns, dtype))

    def predicted(rows, verb):
        return rows.map_partitions(verb).compute(scheduler="synchronous")

    assert predicted(frame, m.predict).tolist() == m.predict(data).tolist()
    np.testing.assert_allclose(predicted(frame, m.predict_proba), m.predict_proba(data))
    with pytest.raises(ms.MushstatError, match="training never saw"):
        predicted(dd.from_pandas(data[:2].assign(odor="foo"), npartitions=1), m.predict)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("cap_diameter ~ odor + stem_root", {"precision_weights": "exposure"}),
        ("log(stem_width) ~ odor", {"groups": "species", "subset": "cap_diameter > 3"}),
        (
            "events ~ odor + stem_root + offset(log(exposure))",
            {"family": "poisson", "weights": "n"},
        ),
        ("cbind(events, exposure) ~ odor + stem_root", {"na_action": "keep"}),
    ],
)
@pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")
def test_every_response_gives_the_local_result(client, data, formula, options):
    random = np.random.default_rng(0)
    data = data.assign(
        exposure=random.integers(1, 4, len(data)),
        events=random.poisson(2, len(data)),
        n=random.integers(1, 3, len(data)),
    )
    local, remote = (
        ms.fit(formula, frame, ["glm", "elastic_net", "tree"], **options)
        for frame in (data, dd.from_pandas(data, npartitions=3))
    )

    pd.testing.assert_frame_equal(remote.tuning, local.tuning)
    pd.testing.assert_frame_equal(remote["glm"].tidy(), local["glm"].tidy())
    pd.testing.assert_frame_equal(remote["glm"].glance(), local["glm"].glance())
