import pytest
from matplotlib.figure import Figure


@pytest.fixture
def figure():
    """An empty figure that pyplot does not know of, for a plot to size and fill."""
    return Figure()
