"""Run the benchmarks, and print their tables as Markdown. Keep the machine otherwise idle."""

import argparse

from tests.benchmarks import accuracy, ensemble, imputation, mixed, peers, regression, scale, verbs

PARTS = {
    "peers": peers.on_real_data,
    "process": peers.as_whole_processes,
    "shapes": peers.on_other_shapes,
    "regression": regression.against_peers,
    "mixed": mixed.against_r,
    "imputation": imputation.against_mice,
    "scale": scale.on_one_machine,
    "dask": scale.on_a_cluster,
    "verbs": verbs.on_every_shape,
    "accuracy": accuracy.on_public_data,
    "ensemble": ensemble.on_public_data,
}

parser = argparse.ArgumentParser(prog="tox -e bench --", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--runs", type=int, default=3, help="the least number of timings of each job")
options = parser.parse_args()
for part in options.only:
    PARTS[part](options.runs)
