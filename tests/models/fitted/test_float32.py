import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactshap.models.fitted import float32

LIMIT = float(np.float32(3e38))


def sides(cut):
    """The float32 of a cut, and of the next float64."""
    return float(np.float32(cut)), float(np.float32(np.nextafter(cut, np.inf)))


@given(st.floats(-LIMIT, LIMIT) | st.floats(-LIMIT, LIMIT, width=32))
def test_at_most(threshold):
    last, first = sides(float32.at_most(np.array([threshold]))[0])
    assert last <= threshold < first


@given(st.floats(-LIMIT, LIMIT, width=32))
def test_below(threshold):
    last, first = sides(float32.below(np.array([threshold], dtype=np.float32))[0])
    assert last < threshold <= first


@pytest.mark.parametrize("value", [0.0, -1.0, 0.1, -999.1, 2.0**24 + 2])
def test_equal_to(value):
    low, high = float32.equal_to(value)
    before, first = sides(np.nextafter(low, -np.inf))
    last, after = sides(high)
    assert before < first == float(np.float32(value)) == last < after


def test_infinite_thresholds():
    ends = np.array([-np.inf, np.inf], dtype=np.float32)
    np.testing.assert_equal(float32.below(ends), [np.nan, np.inf])
    np.testing.assert_equal(float32.at_most(ends), ends)
