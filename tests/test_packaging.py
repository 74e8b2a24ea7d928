import configparser
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import mushstat as ms

ROOT = Path(__file__).parents[1]


def run(*command, cwd=None):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_public_name_resolves():
    assert all(getattr(ms, name) for name in ms.__all__)
    with pytest.raises(AttributeError, match="no attribute 'fitt'"):
        ms.fitt  # noqa: B018


def test_the_lowest_versions_are_the_declared_ones():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    declared = setup["options"]["install_requires"] + setup["options.extras_require"]["dask"]
    pinned = (ROOT / "tests" / "lowest-versions.txt").read_text().splitlines()[1:]

    assert sorted(declared.replace(">=", "==").split()) == sorted(pinned)


def as_wheel(source, folder):
    run(sys.executable, "-m", "build", "--outdir", folder, source)
    return next(folder.glob("*.whl"))


def as_git_url(source, folder):
    run("git", "init", "-q", cwd=source)
    run("git", "add", ".", cwd=source)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "commit",
        "-qm.",
        cwd=source,
    )
    return f"git+{source.as_uri()}"


@pytest.mark.install
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_the_quickstart_runs_outside_the_checkout(package, tmp_path):
    source, elsewhere, venv = tmp_path / "source", tmp_path / "elsewhere", tmp_path / "venv"
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "_build")
    shutil.copytree(ROOT, source, ignore=left_out)
    elsewhere.mkdir()
    shutil.copy(ROOT / "examples" / "quickstart.py", elsewhere)
    run(sys.executable, "-m", "venv", venv)
    python = Path(sysconfig.get_path("scripts", "venv", {"base": venv})) / "python"

    run(python, "-m", "pip", "install", "-q", package(source, tmp_path / "dist"))
    shutil.rmtree(source)

    assert "Positive class: poisonous" in run(python, "quickstart.py", cwd=elsewhere)
    assert (elsewhere / "report.html").stat().st_size > 10_000
    assert list(venv.rglob("mushstat/py.typed"))
