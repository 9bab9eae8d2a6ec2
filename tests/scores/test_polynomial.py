from fractions import Fraction
from itertools import product
from math import prod

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import exactshap as es
from exactshap.circuit import Builder
from exactshap.scores import polynomial
from tests.models.checking import refused
from tests.models.test_trees import AGES, COLOURS, colour, split, trees, walk
from tests.truth import shapley

p_x, p_y, p_z = sympy.symbols("p_x p_y p_z")


def by_definition(function, entity, feature, states):
    """The score as an expression that sympy itself has put in canonical form."""
    names = {
        name: {v: f"p_{name}_{v}" for v in states[name][1:]} if name in states else {1: f"p_{name}"}
        for name in entity
    }
    ring, *_ = sympy.ring(
        [sympy.Symbol(symbol) for own in names.values() for symbol in own.values()], sympy.QQ
    )
    laws = {name: {v: ring(sympy.Symbol(symbol)) for v, symbol in own.items()} for name, own in names.items()}
    for name, law in laws.items():
        law[states.get(name, [0])[0]] = 1 - sum(law.values())

    def worth(coalition):
        options = [[(entity[name], 1)] if name in coalition else laws[name].items() for name in entity]
        return sum(
            prod((p for _, p in draw), start=ring.one)
            * sympy.Rational(function(dict(zip(entity, (value for value, _ in draw), strict=True))))
            for draw in product(*options)
        )

    return ring(shapley(list(entity), worth)[feature]).as_expr()


def test_the_slides_example():
    score = es.shap_polynomial(es.from_formula("~(x & y | x & z | y & z)"), {"x": 0, "y": 0, "z": 0}, "z")
    assert score == p_x * p_z / 2 + p_y * p_z / 2 - 2 * p_x * p_y * p_z / 3
    assert es.factored(score) == p_z * (3 * p_x + 3 * p_y - 4 * p_x * p_y) / 6


def listed(values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=3, unique=True)


@given(trees, st.data())
def test_trees_with_states_match_the_definition(tree, data):
    values = {"x": [0, 1], "y": [0, 1], "colour": COLOURS, "age": [0, *AGES, 3]}
    entity = {name: data.draw(st.sampled_from(own)) for name, own in values.items()}
    states = {"colour": data.draw(listed(COLOURS)), "age": data.draw(listed(values["age"]))}
    model = es.from_tree(tree, list(values))
    feature = data.draw(st.sampled_from(es.from_tree(tree).features or model.features))
    score = es.shap_polynomial(model, entity, feature, states=states)
    assert score == by_definition(lambda e: walk(tree, e), entity, feature, states)
    assert sympy.expand(es.factored(score)) == score


@st.composite
def circuits(draw):
    builder = Builder(["a", "b", "x2", "x10"])
    numbers = st.fractions(-2, 2, max_denominator=5)
    nodes = [(builder.literal(j), {j}) for j in range(4)] + [(builder.constant(draw(numbers)), set())]
    for _ in range(draw(st.integers(1, 10))):
        (a, left), (b, right) = (draw(st.sampled_from(nodes[::-1])) for _ in range(2))
        j = draw(st.integers(-3, 3))
        if j >= 0:
            nodes.append((builder.decision(j, a, b), left | right | {j}))
        elif left & right:
            nodes.append((builder.sum([a, b], [draw(numbers), draw(numbers)]), left | right))
        else:
            nodes.append((builder.product([a, b]), left | right))
    return builder.build(nodes[-1][0])


@settings(max_examples=40)
@given(circuits(), st.tuples(*[st.integers(0, 1)] * 4))
def test_circuits_match_the_definition(model, bits):
    entity = dict(zip(model.features, bits, strict=True))
    outputs = {row: model.predict(row, exact=True) for row in product((0, 1), repeat=4)}
    for feature in model.features[:3]:
        truth = by_definition(lambda e: outputs[tuple(e.values())], entity, feature, {})
        assert es.shap_polynomial(model, entity, feature) == truth


def test_a_path_thousands_deep():
    names = [f"x{k}" for k in range(2000)]
    score = es.shap_polynomial(es.from_formula(" & ".join(names)), [0] * 2000, "x1000")
    assert score == -sympy.Mul(*(sympy.Symbol(f"p_{name}") for name in names)) / 2000


def test_only_what_the_score_needs_is_expanded():
    builder = Builder([f"x{k}" for k in range(61)])
    model = builder.build(
        builder.sum([builder.product(map(builder.literal, range(1, 61))), builder.literal(0)])
    )
    assert es.shap_polynomial(model, [1] * 61, "x0") == 1 - sympy.Symbol("p_x0")
    refused(es.shap_polynomial, model, [1] * 61, "x1", saying="250,000 terms.*still work", kind=es.LimitError)


@pytest.mark.parametrize(("limit", "saying"), [("MAX_BYTES", "at once"), ("MAX_WORK", "in all")])
def test_memory_and_work_have_limits(monkeypatch, limit, saying):
    monkeypatch.setattr(polynomial, limit, 10_000)
    model = es.from_formula(" & ".join("abcdefghijkl"))
    refused(es.shap_polynomial, model, [1] * 12, "a", saying=saying, kind=es.LimitError)


def test_numbers_of_any_length():
    big = Fraction(7**6000, 3**5000)
    assert es.shap_polynomial(es.from_tree(split("x", 0, big)), [0], "x") == -sympy.Rational(big) * p_x


def test_states_are_checked():
    age, paint = es.from_tree(split("age", 0, 1, threshold=40)), es.from_tree(colour(red=0, blue=1))
    refused(es.shap_polynomial, age, [0], "age", saying="compares it with 40: list its values in states")
    refused(es.shap_polynomial, es.from_tree(split("x", 0, 1, threshold=0.5)), [3.7], "x", saying="value 3.7")
    refused(es.shap_polynomial, age, [0], "height", saying="unknown feature 'height'")
    refused(es.shap_polynomial, age, [0], "age", states={"Age": [1]}, saying="unknown feature 'Age'")
    refused(es.shap_polynomial, age, [0], "age", states={"age": [1, 1.0]}, saying="a value twice")
    refused(es.shap_polynomial, age, [0], "age", states={"age": {1, 50}}, saying="must be a list")
    refused(es.shap_polynomial, age, [0], "age", states={"age": []}, saying="one or more")
    refused(es.shap_polynomial, paint, ["red"], "colour", states={"colour": ["red", "Blue"]}, saying="'Blue'")
    clash = es.from_tree(split("colour_blue", 0, colour(red=0, blue=1)))
    states = {"colour": ["red", "blue"]}
    refused(es.shap_polynomial, clash, [0, "red"], "colour", states=states, saying="both be 'p_colour_blue'")


def test_factors_keep_their_number_outside():
    assert str(es.factored(p_x / 6 + p_y / 4)) == "(2*p_x + 3*p_y)/12"
    assert es.factored(sympy.expand((p_x - 1) * (2 - p_y))) == -1 * sympy.Mul(1 - p_x, 2 - p_y)
    refused(es.factored, p_x**2, saying="multilinear")


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("x12", "p_{x12}"),
        ("alpha", r"p_{\text{alpha}}"),
        ("tax_% paid", r"p_{\text{tax}\_\%\text{ paid}}"),
        (r"}\input{a}$", r"p_{\}\backslash{}\text{input}\{\text{a}\}\$}"),
    ],
)
def test_names_stay_text_in_latex(name, latex):
    assert es.to_latex(es.shap_polynomial(es.from_tree(split(name, 1, 0)), [0], name)) == latex
