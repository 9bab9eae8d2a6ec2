import math
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from exactshap._support.rationals import Rationals, as_fraction, float_above, float_below, to_text

EXTREME = st.builds(lambda x, power: x * Fraction(10) ** power, st.fractions(), st.integers(-400, 400))


@given(EXTREME)
def test_directed_rounding_is_tight(number):
    below, above = float_below(number), float_above(number)
    assert below <= number <= above
    assert above in (below, math.nextafter(below, math.inf))


@given(st.lists(EXTREME))
def test_an_array_keeps_every_number_and_sign(numbers):
    array = Rationals.join(Rationals(np.array([0.1])), Rationals.of(numbers))
    numbers = [Fraction(0.1), *numbers]
    assert [array[k] for k in range(len(array))] == numbers == list(map(Fraction, *array.ratios))
    assert array.signs.tolist() == [(number > 0) - (number < 0) for number in numbers]
    chosen = np.tile(np.arange(len(array)), 2)[:0:-1]
    merged, place = array.distinct(chosen)
    assert [merged[k] for k in place] == [numbers[k] for k in chosen]
    assert merged.floats[place].tolist() == array.floats[chosen].tolist()
    assert len(merged) - len(merged.inexact) == len({array[k] for k in chosen if k not in array.inexact})


def test_text_of_any_length_reads_back():
    number = Fraction(7**9000, 3**12000)
    assert as_fraction(to_text(number)) == number


def test_numpy_integers_do_not_overflow():
    assert as_fraction(np.int64(2**62)) * 4 == 2**64
