"""Timing a call in a process of its own, and laying out the results."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from statistics import median

import pandas as pd

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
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
    """A command's output and its peak memory in megabytes."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [*map(str, command)], stdout=output, env={**os.environ, **ONE_THREAD, **environment}
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return output.read(), usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(*command):
    """Run a command whose last line of output is ``{"seconds": [...], "value": ...}``."""
    output, megabytes = run_process(command)
    return Measured(megabytes=megabytes, **json.loads(output.splitlines()[-1]))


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
    seconds, (_, megabytes) = repeat(lambda: run_process(command, **environment), runs)
    return Measured(seconds, megabytes)


def print_table(title, rows):
    table = pd.DataFrame(rows).fillna("").to_markdown(index=False, disable_numparse=True)
    print(f"\n## {title}\n\n{table}", flush=True)
