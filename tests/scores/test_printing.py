import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es
from exactshap.scores import printing

SYMBOLS = sympy.symbols("p_x p_x10 p_x2 p_Y p_1")
TERMS = st.builds(
    lambda number, factors: sympy.Mul(sympy.Rational(number), *factors),
    st.fractions(-3, 3, max_denominator=3),
    st.sets(st.sampled_from(SYMBOLS)),
)


@given(st.lists(TERMS, max_size=8))
def test_polynomials_print_as_sympy_prints_them(terms):
    expanded, x = sympy.Add(*terms), SYMBOLS[0]
    for expr in (expanded, es.factored(expanded), expanded + x**2, expanded + 0.5 * x):
        assert printing.Text().doprint(expr) == str(expr)
        assert printing.Latex().doprint(expr) == sympy.latex(expr)
