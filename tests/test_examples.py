"""Each study's script, run as a user would run it."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import docx
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
# Part of what each script prints, and the plots that it saves.
STUDIES = {
    "tuned_models": ("forest 1.0", ["tuned_models.png", "tuned_models_proportions.png"]),
    "secondary_data": ("edibility odor 0.91 0.9069", ["secondary_data.png"]),
    "six_classifiers": ("[1257, 0, 171, 1010] 92.99% [1257, 0, 171, 1010]", []),
    "neural_network": ("Reproduced, over five splits", ["neural_network.png"]),
    "k_means": ("Reproduced: [3, 6, 2]", ["k_means.png"]),
    "mixed_model": ("district urban[T.urban]", ["mixed_model.docx"]),
    "survey": ("Importance of religion", ["survey.docx"]),
}


@pytest.mark.examples
@pytest.mark.parametrize("study", STUDIES)
def test_a_script_prints_its_figures_and_saves_its_plots(study, real_data, tmp_path):
    expected, plots = STUDIES[study]
    run = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", EXAMPLES / f"{study}.py"],
        cwd=tmp_path,
        env=os.environ | {"MUSHSTAT_DATA": str(real_data.resolve()), "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert expected in " ".join(run.stdout.split())
    assert sorted(path.name for path in tmp_path.iterdir()) == plots


@pytest.mark.slow
def test_a_second_script_scores_with_the_model_that_the_first_saved(tmp_path):
    printed = [
        subprocess.run(
            [sys.executable, EXAMPLES / script], cwd=tmp_path, capture_output=True, text=True
        )
        for script in ("hand_over.py", "score_saved.py")
    ]
    assert [run.returncode for run in printed] == [0, 0], [run.stderr for run in printed]
    assert "auc" in printed[0].stdout
    assert printed[1].stdout.endswith(printed[0].stdout)
    assert {"credit.html", "scored.csv"} < {path.name for path in tmp_path.iterdir()}


# What each paper's summary must say. The figures are those of R's glm, lm and MASS::polr.
PAPERS = {
    "binary": "odds ratio for “yes” against “no” was 2.96 (95% CI 1.37 to 6.38",
    "number": "geometric mean ratio for “Male” against “Female” was 1.22 (95% CI",
    "rate": "rate ratio for “1975-79” against “1960-74” was 1.47 (95% CI 1.07 to 2.02",
    "ordinal": "odds ratio for “High” against “Low” was 1.43 (95% CI 1.19 to 1.73",
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("outcome", PAPERS)
def test_a_script_of_under_twenty_lines_writes_a_paper(outcome, tmp_path, monkeypatch):
    script = EXAMPLES / f"paper_{outcome}.py"
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    paper = docx.Document(f"paper_{outcome}.docx")
    text = " ".join(" ".join(paragraph.text for paragraph in paper.paragraphs).split())
    assert len(script.read_text(encoding="utf-8").splitlines()) < 20
    assert PAPERS[outcome] in text
    assert len(paper.tables) >= 5
    assert len(paper.inline_shapes) >= 2
