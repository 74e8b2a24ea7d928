"""mushstat in the user's threads and under the user's settings, which it must leave alone."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

import mushstat as ms
from mushstat.errors import held_warnings, warn
from mushstat.process import library_warnings, single_threaded
from mushstat.resampling.parallel import fitting_conditions, run_tasks


def table(seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=120), "g": rng.choice(list("abc"), 120)})
    return data.assign(y=np.where(data.x + rng.logistic(size=120) > 0, "yes", "no"))


@pytest.fixture
def two_blas_threads():
    """Set from a thread that then ends, since threadpoolctl obeys one living thread at a time."""
    with ThreadPoolExecutor(1) as pool:
        limit = pool.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limit.restore_original_limits).result()


def state():
    threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return list(warnings.filters), warnings.showwarning, threads, dict(mpl.rcParams.copy())


def test_settings_come_back_when_the_first_thread_in_is_the_first_out(two_blas_threads):
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def borrow(entered, leave):
        with single_threaded(), library_warnings(ignore="anything"):
            entered.set()
            assert leave.wait(5)
            return {pool["num_threads"] for pool in threadpool_info()}

    with ThreadPoolExecutor(2) as pool:
        before = state()
        first = pool.submit(borrow, first_in, second_in)
        assert first_in.wait(20)
        second = pool.submit(borrow, second_in, first_out)
        assert first.result() == {1}
        first_out.set()
        assert second.result() == {1}
        assert state() == before


def test_holding_warnings_does_not_silence_another_thread():
    def complain():
        warn("ours")
        warnings.warn("theirs", stacklevel=1)

    recording = warnings.catch_warnings(record=True, action="always")
    with recording as shown, library_warnings(), held_warnings() as held:
        warn("held")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(complain).result()
    assert [str(each.message) for each in shown] == ["ours", "theirs"]
    assert list(held) == ["held"]


def test_a_task_that_outlives_a_failure_does_not_bring_old_filters_back():
    started, may_end, workers = threading.Event(), threading.Event(), []

    def task(fails):
        if fails:
            started.wait(5)
            raise ZeroDivisionError
        workers.append(threading.current_thread())
        started.set()
        may_end.wait(5)

    before = list(warnings.filters)
    passing = warnings.catch_warnings(action="ignore")
    with passing, pytest.raises(ZeroDivisionError), fitting_conditions():
        run_tasks(task, [(True,), (False,)], n_jobs=2)
    may_end.set()
    workers[0].join(5)
    assert warnings.filters == before


@pytest.mark.slow
def test_four_threads_give_a_serial_runs_results_and_change_nothing(tmp_path, two_blas_threads):
    def analyse(seed):
        data = table(seed)
        m = ms.fit("y ~ x + g", data, "glm", cv=3)
        ax = m.plot("roc", Figure().add_subplot())
        return (
            m.report(tmp_path / f"{seed}.html").read_text(),
            ax.lines[-1].get_xydata().tolist(),
            ms.cluster("~ x + g", data, k=3).labels().tolist(),
        )

    serial = [analyse(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        before = state()
        assert list(pool.map(analyse, range(4))) == serial
        assert state() == before


@pytest.mark.parametrize(
    "backend", ["threading", pytest.param("multiprocessing", marks=pytest.mark.slow)]
)
def test_a_filter_on_an_estimators_own_warning_is_obeyed(backend):
    def shown(action, category):
        with warnings.catch_warnings(record=True, action="always") as caught:
            warnings.simplefilter(action, category)
            with joblib.parallel_config(backend):
                ms.fit("y ~ .", table(), LogisticRegression(max_iter=1), n_jobs=2)
        return [each.category for each in caught if "converge" in str(each.message)]

    assert shown("ignore", ConvergenceWarning) == shown("ignore", ms.MushstatWarning) == []
    (category,) = shown("always", ConvergenceWarning)
    assert issubclass(category, ConvergenceWarning)
    assert issubclass(category, ms.MushstatWarning)
    with pytest.raises(ConvergenceWarning):
        shown("error", ConvergenceWarning)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_multiprocessing_backend_gives_the_results_of_threads():
    def analyse():
        m = ms.fit("y ~ scale(x) + g", table(), ["glm", "elastic_net"], cv=3, n_jobs=2)
        return pd.concat([m.tuning, m.importance("permutation")])

    expected = analyse()
    with joblib.parallel_config("multiprocessing"):
        pd.testing.assert_frame_equal(analyse(), expected)
