import pytest


@pytest.fixture(autouse=True)
def figures():
    """Draw without a display, and close what was drawn."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")
