"""Timing a call in a process of its own, and laying out the results."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from statistics import median

import pandas as pd

ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TZ": "UTC"}
# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.check_call(sys.argv[1:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
MOST_RUNS = 7
ENOUGH_SECONDS = 2


@dataclass(frozen=True)
class Measured:
    seconds: list
    megabytes: float
    value: float | None = None

    @property
    def median(self):
        return median(self.seconds)

    def __str__(self):
        spread = (max(self.seconds) - min(self.seconds)) / 2 / self.median
        return f"{self.median:.3g}" + (f" ±{spread:.0%}" if len(self.seconds) > 1 else "")


def repeat(call, runs):
    """At least `runs` timings, and more of a quick call; and what the call last returned."""
    seconds = []
    while len(seconds) < runs or (sum(seconds) < ENOUGH_SECONDS and len(seconds) < MOST_RUNS):
        start = time.perf_counter()
        value = call()
        seconds.append(time.perf_counter() - start)
    return seconds, value


def run_process(command, **environment):
    """A command's lines of output, its wall time, and its peak memory in megabytes."""
    launched = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    environment = {**os.environ, **ENVIRONMENT, **environment}
    *lines, usage = subprocess.check_output(launched, env=environment, text=True).splitlines()
    seconds, peak = map(float, usage.split())
    return lines, seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(*command):
    """Run a command whose last line of output is ``{"seconds": [...], "value": ...}``."""
    lines, _, megabytes = run_process(command)
    return Measured(megabytes=megabytes, **json.loads(lines[-1]))


def measure_python(module, function, *arguments):
    """Measure a function of this package that returns what `repeat` does."""
    script = (
        f"import json; from tests.benchmarks.{module} import {function} as f;"
        f"seconds, value = f(*{arguments!r});"
        "print(json.dumps({'seconds': seconds, 'value': value}))"
    )
    return measure(sys.executable, "-c", script)


def measure_script(script, runs, **environment):
    """The wall time of a whole Python process."""
    command = [sys.executable, "-c", script]
    _, seconds, megabytes = zip(
        *(run_process(command, **environment) for _ in range(runs)), strict=True
    )
    return Measured(list(seconds), max(megabytes))


def print_table(title, rows):
    table = pd.DataFrame(rows).fillna("").to_markdown(index=False, disable_numparse=True)
    print(f"\n## {title}\n\n{table}", flush=True)
