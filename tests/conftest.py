import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import mushstat as ms

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
# For a deeper search now and then: pytest --hypothesis-profile=thorough -m hypothesis
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=1_000)
settings.load_profile("seeded")

REAL_FILES = ("agaricus-lepiota.data", "primary_data_edited.csv", "secondary_data_generated.csv")


@pytest.fixture(scope="session")
def real_data():
    """The folder of the real mushroom files. Tests never download them."""
    folder = Path(os.environ.get("MUSHSTAT_DATA", "")).resolve()
    if not all((folder / name).is_file() for name in REAL_FILES):
        pytest.skip("needs the real mushroom data: set MUSHSTAT_DATA to the folder of its files")
    return folder


@pytest.fixture(scope="session")
def mushroom(real_data):
    return ms.datasets.fetch_mushroom()


@pytest.fixture(scope="session")
def secondary(real_data):
    return ms.datasets.fetch_secondary()
