"""Every true claim gets a certificate, and no change to one makes the checker accept a false claim."""

import copy
import random
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactshap as es
from exactshap import strategies
from tests.certificates.oracle import accepted, extreme_scores, is_true

TINY = Fraction(1, 10**30)
MODELS = strategies.models(max_features=4) | strategies.models(
    max_features=3, kinds=("binary", "numeric", "categorical")
)
FEW = settings(max_examples=settings.default.max_examples // 3)


@st.composite
def cases(draw):
    model, entity, region = draw(strategies.cases(MODELS))
    kind = draw(st.sampled_from(["segments"] * 3 + ["factor", "share", "mixture"]))
    tables = st.lists(strategies.entities(model), min_size=1, max_size=4)
    if kind == "mixture":
        region = es.Mixture({"a": draw(tables), "b": draw(tables)})
    elif kind != "segments":
        limit = draw(st.sampled_from([1, "3/2", 2, 7] if kind == "factor" else [0, "1/10", "1/2", "9/10", 1]))
        region = es.Reweighting(draw(tables), **{kind: limit})
    return model, entity, region


def questions(case, rng):
    a, b = (rng.choice(case[0].features) for _ in range(2))
    high = es.shap_intervals(*case)[a].high
    near = [("reaches", a, high + margin) for margin in (-TINY, 0, TINY)]
    return [*near, ("ambiguous", a), ("irrelevant", a), ("dominates", a, b), ("intervals",), ("ranking",)]


def settles_the_ranking(claim, points):
    """Whether the statements tell, by transitivity, if each score is always at least each other."""
    names = list(points[0])
    follows = {tuple(pair) for _, pair, relation, _ in claim if relation != "below"} | {(a, a) for a in names}
    for middle, a, b in product(names, repeat=3):
        follows |= {(a, b)} if {(a, middle), (middle, b)} <= follows else set()
    lower = [
        pair[:: 1 if relation == "below" else -1] for _, pair, relation, _ in claim if relation != "at least"
    ]
    fails = {(a, b) for a, b in product(names, repeat=2) for c, d in lower if {(c, a), (b, d)} <= follows}
    return follows | fails == set(product(names, repeat=2))


def expected(points, question, a, other=0):
    """A decision's answer, and the claims that would state it."""
    values = [at[a] - (at[other] if question == "dominates" else 0) for at in points]
    low, high = min(values), max(values)
    if question == "reaches":
        return high >= other, [[["greatest", [a], "at least" if high >= other else "below", str(other)]]]
    if question == "dominates":
        return low >= 0, [[["least", [a, other], "at least" if low >= 0 else "below", "0"]]]
    answer = low < 0 < high if question == "ambiguous" else low <= 0 <= high
    under, over = ("below", "above") if answer == (question == "ambiguous") else ("at most", "at least")
    if answer:
        return answer, [[["least", [a], under, "0"], ["greatest", [a], over, "0"]]]
    return answer, [[["least", [a], over, "0"]], [["greatest", [a], under, "0"]]]


@FEW
@given(cases(), st.integers(0, 99))
def test_every_answer_is_certified_and_true(case, seed):
    for question in questions(case, random.Random(seed)):
        certificate = es.certify(*case, *question)
        certificate.check()
        document = certificate.to_dict()
        assert is_true(document)
        if question == ("ranking",):
            assert settles_the_ranking(certificate.claim, extreme_scores(document))
        elif question != ("intervals",):
            answer, claims = expected(extreme_scores(document), *question)
            assert certificate.answer == answer and certificate.claim in claims


def check_random_proofs(case, rng, highs):
    """No proof shows that a score stays below its maximum, and any proof shows it for 1e-30 more."""

    def proof(depth):
        start = rng.choice([[], [], [], ["fix"], ["expand"], ["fix", "expand", "fix"]])
        if not depth or rng.random() < 0.4:
            return [*start, "close"]
        return [*start, rng.randrange(len(case[0].features)), *proof(depth - 1), *proof(depth - 1)]

    document = es.certify(*case, "ambiguous", "x0").to_dict()
    for name, high in highs(document).items():
        for margin, steps in ((0, ["close"]), (0, ["expand", "close"]), (0, proof(3)), (TINY, proof(3))):
            changed = document | {
                "claim": [["greatest", [name], "below", str(high + margin)]],
                "hints": [steps],
            }
            assert accepted(changed) == bool(margin)


@FEW
@given(strategies.cases(MODELS), st.integers(0, 99))
def test_any_proof_bounds_the_score_exactly(case, seed):
    def highs(document):
        points = extreme_scores(document)
        return {name: max(at[name] for at in points) for name in case[0].features}

    check_random_proofs(case, random.Random(seed), highs)


def test_dense_models_whose_bounds_are_loose():
    """Signed products over wide boxes, where a rule that is slightly too bold loses the maximum."""
    rng, names = random.Random(0), [f"x{k}" for k in range(5)]
    for _ in range(settings.default.max_examples // 2):
        builder = es.Builder(names)

        def factor(features, builder=builder):
            if not features:
                return builder.constant(rng.randint(-4, 4))
            return builder.decision(features[0], factor(features[1:]), factor(features[1:]))

        orders = [rng.sample(range(5), 5) for _ in range(rng.randint(1, 2))]
        terms = [builder.product([factor(order[:2]), factor(order[2:])]) for order in orders]
        box = es.Box({name: (rng.choice([0, 0.1, 0.4]), rng.choice([0.6, 0.9, 1])) for name in names})
        case = builder.build(builder.sum(terms, [1] * len(terms))), rng.choices([0, 1], k=5), box
        highs = {name: each.high for name, each in es.shap_intervals(*case, method="enumerate").items()}
        check_random_proofs(case, rng, lambda _, highs=highs: highs)


def places(part):
    for key in part if isinstance(part, dict) else range(len(part)):
        yield part, key
        if isinstance(part[key], dict | list):
            yield from places(part[key])


def mutate(document, section, rng):
    holder, key = rng.choice(list(places(document[section])) or [(document, section)])
    old = holder[key]
    options = [None, [], copy.deepcopy(rng.choice([h[k] for h, k in places(document[section])] or [0]))]
    if isinstance(old, bool):
        options = [not old]
    elif isinstance(old, int | float):
        options += [old + 1, old - 1, -old, 0] * 3
    elif isinstance(old, list):
        options += [old[1:], old[:-1], old[::-1], old + copy.deepcopy(old[-1:])]
    elif isinstance(old, str):
        for words in (
            ["below", "at most", "exactly", "at least", "above"],
            ["least", "greatest"],
            ["fix", "close", "expand"],
            ["x0", "x1", "x2"],
            ["a", "b", "c"],
        ):
            options += words * 3 if old in words else []
        at = rng.randrange(len(old) or 1)
        options += [old[:at] + letter + old[at + 1 :] for letter in "01"]
        if old.lstrip("-").replace("/", "").isdigit():
            x = Fraction(old)
            options += [str(y) for y in (x + TINY, x - TINY, -x, 1 - x, x / 2, x + 1)] * 2
    holder[key] = rng.choice(options)


@FEW
@given(cases(), st.integers(0, 99))
def test_no_mutation_proves_a_false_claim(case, seed):
    rng = random.Random(seed)
    for question in rng.sample(questions(case, rng), 3):
        certificate = es.certify(*case, *question)
        for section in ("claim", "claim", "model", "region", "entity") * 3:
            document = certificate.to_dict()
            for part in (section, "hints")[: rng.randint(1, 2)]:
                mutate(document, part, rng)
            assert not accepted(document) or is_true(document)


@pytest.mark.parametrize("margin", [0, TINY, -TINY])
def test_scores_that_differ_by_almost_nothing(margin):
    builder = es.Builder(["a", "b", "c"])
    a, b, c = map(builder.literal, range(3))
    terms = [builder.product([a, c]), builder.product([b, c])]
    model = builder.build(builder.sum(terms, [1 + margin, 1]))
    box = es.Box({"a": "1/3", "b": "1/3", "c": (0.1, 0.9)})
    for question in (("dominates", "a", "b"), ("dominates", "b", "a"), ("ranking",)):
        document = es.certify(model, [1, 1, 1], box, *question).to_dict()
        assert accepted(document) and is_true(document)
    assert es.certify(model, [1, 1, 1], box, "dominates", "a", "b").answer == (margin >= 0)
