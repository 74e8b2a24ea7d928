"""How time and memory grow: with rows, with cores, on a cluster, and on a first run."""

import tempfile
import tracemalloc
from pathlib import Path

import mushstat as ms
from tests.benchmarks import jobs, tables
from tests.benchmarks.measuring import measure_python, measure_script, print_table, repeat
from tests.benchmarks.peers import TITLES, TUNING

FIRST_FIT = "import mushstat as ms; ms.fit('edibility ~ .', ms.datasets.make_mushrooms(3))"


def warm_up():
    ms.fit("y ~ .", tables.simulated(100, [2, 3], 1))


def ten_million_rows(runs):
    data = tables.resampled(10_000_000)
    warm_up()
    tracemalloc.start()
    ms.fit("edibility ~ .", data)
    bytes_a_row = tracemalloc.get_traced_memory()[1] / len(data)
    tracemalloc.stop()
    return repeat(lambda: ms.fit("edibility ~ .", data), runs)[0], bytes_a_row


def ten_million_grouped(runs):
    data = tables.resampled(10_000_000)
    return repeat(lambda: len(data.groupby(list(data), observed=True).size()), runs)


def simulated_job(job, times, runs):
    data = tables.filled(ms.datasets.simulate(ms.datasets.fetch_primary(), n=353 * times))
    fold = tables.with_folds(data)["fold"]
    warm_up()
    return repeat(lambda: getattr(jobs, job)(data, fold, None), runs)


def default_fit(n_jobs, runs):
    data = ms.datasets.fetch_secondary()
    warm_up()
    return repeat(lambda: ms.fit("edibility ~ .", data, n_jobs=n_jobs).nobs, runs)


def line(case, measured, against, note=""):
    ratio = f"{measured.median / against.median:.2f}"
    return {
        "Case": case,
        "Seconds": str(measured),
        "Against": str(against),
        "Ratio": ratio,
        "Memory": note,
    }


def on_one_machine(runs):
    fit = measure_python("scale", "ten_million_rows", runs)
    grouped = measure_python("scale", "ten_million_grouped", runs)
    rows = [line("10 million rows, against groupby", fit, grouped, f"{fit.value:.0f} bytes a row")]
    for job in TUNING:
        small, large = (measure_python("scale", "simulated_job", job, n, runs) for n in (1, 10))
        memory = f"{large.megabytes:.0f} against {small.megabytes:.0f} MB"
        rows.append(line(f"{TITLES[job]}, ten times the secondary data", large, small, memory))
    one, two = (measure_python("scale", "default_fit", n_jobs, runs) for n_jobs in (1, 2))
    rows.append(line("Default fit of the secondary data, one core against two", one, two))
    pandas = measure_script("import pandas", 5)
    for script in ("import mushstat", "from mushstat import fit"):
        rows.append(line(f"`{script}`, against pandas", measure_script(script, 5), pandas))
    with tempfile.TemporaryDirectory() as cache:
        first, later = (measure_script(FIRST_FIT, n, NUMBA_CACHE_DIR=cache) for n in (1, 3))
    compiling = type(first)([first.seconds[0] - later.median], first.megabytes)
    rows.append(line("Compiling on the first run, against importing pandas", compiling, pandas))
    print_table("Scale", rows)


def write_part(folder, part):
    tables.resampled(2_000_000, seed=part).to_parquet(Path(folder) / f"{part}.parquet")


def hundred_million_rows(folder):
    import resource

    import dask.dataframe as dd
    import joblib
    from dask.distributed import Client

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(host="127.0.0.1", **options) as client:
        client.gather([client.submit(write_part, folder, part) for part in range(50)])
        with joblib.parallel_config(backend="dask"):
            seconds, fitted = repeat(lambda: ms.fit("edibility ~ .", dd.read_parquet(folder)), 1)
    assert fitted.nobs == 100_000_000
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def on_a_cluster(_runs):
    with tempfile.TemporaryDirectory() as folder:
        fit = measure_python("scale", "hundred_million_rows", folder)
    case = "100 million rows from Parquet, two workers"
    print_table(
        "Dask", [{"Case": case, "Seconds": str(fit), "Client's peak MB": f"{fit.value:.0f}"}]
    )
