"""Every Python block of the manual runs, and the README's prints what it shows."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import mushstat as ms

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"(?:<!-- needs: (\w+) -->\s*)?^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run(page, skipping):
    namespace = {"__name__": "__docs__"}
    for needs, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if needs not in skipping:
            exec(compile(code, page.name, "exec"), namespace)


def pages_with(text):
    return [pytest.param(p, id=p.name) for p in PAGES if text in p.read_text(encoding="utf-8")]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", pages_with("```python"))
def test_examples_run(page):
    run(page, skipping={"data", "dask"})


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("<!-- needs:"))
def test_examples_that_need_real_data_or_a_cluster_run(page, real_data, monkeypatch):
    monkeypatch.setenv("MUSHSTAT_DATA", str(real_data))
    run(page, skipping=set())


def test_the_readme_shows_what_its_examples_print(capsys):
    run(README, skipping=set())

    shown = re.findall(r"^```text\n(.*?)^```", README.read_text(encoding="utf-8"), re.M | re.S)
    printed = re.sub(r" +\n", "\n", capsys.readouterr().out)
    assert printed == "".join(shown)


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")

    assert [name for name in ms.__all__ if f"mushstat.{name}\n" not in reference] == []
