"""Cases that floats get wrong: ties, differences of 10⁻²⁵, and numbers past the floats' range."""

from fractions import Fraction

from hypothesis import strategies as st

import exactshap as es
from exactshap import strategies

TINY = Fraction(1, 10**25)
SCALES = [1, 1, TINY, TINY, Fraction(1, 10**170), Fraction(1, 10**400), 10**400]
ENDS = [0, 1, 0, 1, Fraction(1, 2), Fraction(1, 3), Fraction(1, 2) + TINY, TINY]


@st.composite
def awkward_cases(draw, features=5):
    """A Boolean tree plus a scaled one, an entity and a box."""
    names = [f"x{j}" for j in range(features)]
    builder = es.Builder(names)

    def tree(leaves, depth):
        if not depth or not draw(st.integers(0, 5)):
            return builder.constant(draw(leaves))
        return builder.decision(
            draw(st.integers(0, features - 1)), tree(leaves, depth - 1), tree(leaves, depth - 1)
        )

    large = builder.decision(0, tree(st.integers(0, 1), 3), tree(st.integers(0, 1), 3))
    root = builder.sum([large, tree(strategies.numbers(), 4)], [1, draw(st.sampled_from(SCALES))])
    entity = {name: draw(st.integers(0, 1)) for name in names}
    box = {name: sorted(draw(st.sampled_from(ENDS)) for _ in range(2)) for name in names}
    return builder.build(root), entity, es.Box(box)
