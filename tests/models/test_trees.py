import json
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactshap as es
from tests.models.checking import refused, written

COLOURS = ["red", "green", "blue"]
AGES = [Fraction(1, 10), Fraction(1, 3), 2]


def split(feature, low, high, **more):
    return {"feature": feature, "low": low, "high": high, **more}


def colour(**branches):
    return {"feature": "colour", "branches": branches}


trees = st.recursive(
    st.fractions(-3, 3, max_denominator=7),
    lambda below: (
        st.builds(split, st.sampled_from("xy"), below, below)
        | st.builds(split, st.just("age"), below, below, threshold=st.sampled_from(AGES))
        | st.builds(colour, **dict.fromkeys(COLOURS, below))
    ),
    max_leaves=14,
)


def walk(tree, entity):
    while isinstance(tree, dict):
        value = entity[tree["feature"]]
        side = "branches" not in tree and ("low" if value <= tree.get("threshold", 0) else "high")
        tree = tree[side] if side else tree["branches"][value]
    return tree


@given(trees)
def test_a_tree_predicts_its_leaves(tree):
    model = es.from_tree(tree, ["y", "colour", "x", "age"])
    rows = list(product((0, 1), COLOURS, (0, 1), [*AGES, 3]))
    leaves = [walk(tree, dict(zip(model.features, row, strict=True))) for row in rows]
    assert model.predict(rows, exact=True).tolist() == leaves


def test_features_come_in_order_of_first_appearance():
    tree = split("c", split("b", 0, split("z", 1, 1)), split("a", 0, 1))
    assert es.from_tree(tree).features == ("c", "b", "z", "a")


def test_decimals_compare_with_decimals(tmp_path):
    assert es.from_tree(split("x", 0, 1, threshold=0.3)).predict([["3/10"], [0.1 + 0.2]]).tolist() == [0, 1]
    text = '{"feature": "x", "threshold": 0.30000000000000000001, "low": 0.10000000000000000001, "high": 1}'
    model = es.load(written(tmp_path, "tree.json", text))
    assert model.predict(["0.30000000000000000001"], exact=True) == Fraction(10**19 + 1, 10**20)


def test_forms_may_mix_on_a_binary_feature():
    tree = split("y", split("x", 1, 2, threshold=0.5), {"feature": "x", "branches": {"1": 4, "0": 3}})
    assert es.from_tree(tree).predict([[0, 0], [0, 1], [1, 0], [1, 1]]).tolist() == [1, 2, 3, 4]


def test_a_branch_is_needed_only_where_its_category_can_arrive():
    inner = colour(red=1, green=2)
    model = es.from_tree(colour(red=inner, green=inner, blue=3))
    assert model.predict([[name] for name in COLOURS]).tolist() == [1, 2, 3]
    gap = split("x", inner, colour(red=0, green=0, blue=0))
    refused(es.from_tree, gap, saying="root > low: add a branch for 'colour' = 'blue'")


def test_a_branch_for_missing_values():
    model = es.from_tree({"feature": "c", "branches": {"a": 1, None: 2}})
    assert model.predict([["a"], [None], [float("nan")]]).tolist() == [1, 2, 2]


@pytest.mark.parametrize(
    ("tree", "saying"),
    [
        ({"feature": "x", "left": 0, "right": 1}, "unexpected key 'left', 'right'"),
        (split("x", 0, 1, treshold=3), "unexpected key 'treshold'"),
        (split("x", 0, {"feature": "y", "low": 0}), "root > high: 'high' is missing"),
        (split("x", 0, {"value": 1}), "a leaf is a bare number"),
        (split("x", "yes", 1), "root > low: a leaf must be a finite number"),
        (split("x", None, 1), "not None"),
        (split("x", float("nan"), 1), "not nan"),
        (split(3, 0, 1), "must be a name"),
        (split("x", 0, 1, threshold="0,5"), "the threshold must be"),
        (split("x", split("x", 0, 1), 1, threshold=40), "root > low: other splits on 'x' have a 'threshold'"),
        ({"feature": "x", "branches": [0, 1]}, "must map each category"),
        ({"feature": "x", "branches": {("a", "b"): 1}}, "one category"),
        ({"feature": "x", "threshold": 1, "branches": {0: 1}}, "unexpected key 'threshold'"),
    ],
)
def test_slips_are_named(tree, saying):
    refused(es.from_tree, tree, saying=saying)


def test_a_cycle_is_refused_and_a_shared_subtree_is_read_once():
    loop = split("x", 0, 1)
    loop["high"] = split("y", loop, 1)
    refused(es.from_tree, loop, saying="high > low: it contains itself")
    even, odd = 0, 1
    for k in range(200):
        even, odd = split(f"x{k}", even, odd), split(f"x{k}", odd, even)
    assert es.from_tree(even).predict([[1] * 200, [0] + [1] * 199]).tolist() == [0, 1]


def test_a_file_thousands_deep(tmp_path):
    depth = 5000
    opening = "".join(
        f'{{"feature": "x{k % 50}", "threshold": {k}, "low": {k}, "high": ' for k in range(depth)
    )
    model = es.load(written(tmp_path, "deep.json", opening + "-1" + "}" * depth))
    assert model.predict([[4321.5] * 50, [depth] * 50]).tolist() == [4322, -1]
    message = refused(es.load, written(tmp_path, "bad.json", opening + '"x"' + "}" * depth), saying="a leaf")
    assert len(message) < 400
    refused(es.load, written(tmp_path, "cut.json", opening), saying="truncated")


def test_a_file_may_list_its_features(tmp_path):
    path = written(tmp_path, "tree.json", json.dumps({"features": ["u", "x"], "tree": split("x", 0, 1)}))
    assert es.load(path).predict([["anything", 1], [3.5, 0]]).tolist() == [1, 0]
