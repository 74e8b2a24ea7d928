"""First runs, read-only installs and interruptions, each in a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import mushstat as ms

FIT = """
import mushstat as ms
print(ms.fit("edibility ~ odor + gill_size", ms.datasets.make_mushrooms(5), "knn").tuning)
"""
LONG_FIT = """
import mushstat as ms
data = ms.datasets.make_mushrooms(400)
ms.fit("edibility ~ .", data[::100])
try:
    ms.fit("edibility ~ .", data, repeats=50, progress=True)
except KeyboardInterrupt:
    print("interrupted")
print(ms.fit("edibility ~ odor", data, "tree").method)
"""

pytestmark = pytest.mark.slow


def start(script, cwd=None, **environment):
    return subprocess.Popen(
        [sys.executable, "-W", "error", "-c", script],
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return output, errors


def test_two_first_runs_at_once_leave_a_cache_that_the_third_uses(tmp_path):
    racing = [start(FIT, NUMBA_CACHE_DIR=tmp_path) for _ in range(2)]
    (first, notice), (second, other_notice) = map(finish, racing)
    third, silence = finish(start(FIT, NUMBA_CACHE_DIR=tmp_path))

    assert first == second == third
    assert max(notice.count("compiling"), other_notice.count("compiling")) == 1
    assert silence == ""


def test_an_install_with_nowhere_to_cache_still_works(tmp_path):
    # A file where a folder is wanted stops even root, whom permissions do not.
    package = tmp_path / "mushstat"
    shutil.copytree(Path(ms.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    blocked = package / "kernels" / "__pycache__"
    blocked.touch()
    homes = {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": blocked}

    output, notice = finish(start(FIT, cwd=tmp_path, **homes))

    assert "compiling for this machine; set NUMBA_CACHE_DIR" in notice
    assert output == finish(start(FIT))[0]
    assert not list(tmp_path.rglob("*.nbi"))


def test_ctrl_c_stops_a_fit_and_the_next_one_works():
    process = start(LONG_FIT)
    seen = ""
    while "fit/s" not in seen.replace("?fit/s", "") and "s/fit" not in seen:
        character = process.stderr.read(1)
        assert character, seen
        seen += character
    process.send_signal(signal.SIGINT)

    assert finish(process)[0].split() == ["interrupted", "tree"]


def test_a_change_to_one_kernel_file_reaches_its_callers_in_other_files(tmp_path):
    kernels = tmp_path / "mushstat" / "kernels"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(ms.__file__).parent, kernels.parent, ignore=ignore)
    head = "from mushstat.kernels.compiling import kernel, step\n"
    (kernels / "caller.py").write_text(
        f"{head}from mushstat.kernels.callee import inner\n"
        "@kernel\ndef outer(x):\n    return inner(x)\n"
    )
    answers = []
    for shift in (1, 1, 20):
        (kernels / "callee.py").write_text(f"{head}@step\ndef inner(x):\n    return x + {shift}\n")
        script = "from mushstat.kernels.caller import outer; print(outer(1))"
        output, notice = finish(start(script, cwd=tmp_path))
        answers.append((int(output), "compiling" in notice))

    assert answers == [(2, True), (2, False), (21, True)]


def test_the_kernels_give_the_same_answers_without_the_compiler():
    script = """
import mushstat as ms
data = ms.datasets.make_mushrooms(3)
m = ms.fit("edibility ~ odor + ring_number + stem_width", data, grid={"forest": {"trees": 5}}, cv=2)
print(m.leaderboard["mean"].round(6), m["forest"].importance().round(6), m.evaluate().round(6))
"""
    assert finish(start(script, NUMBA_DISABLE_JIT=1))[0] == finish(start(script))[0]


def test_the_users_own_numba_function_needs_no_module():
    script = """
import numba, mushstat.kernels.compiling
names = {}
exec("def double(x): return 2 * x", names)
print(numba.njit(names["double"])(4))
"""
    assert finish(start(script)) == ("8\n", "")
