"""Each study's script, run as a user would run it."""

import os
import subprocess
import sys
from pathlib import Path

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
