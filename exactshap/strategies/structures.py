"""Strategies for models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from typing import Any, Literal, TypedDict, Unpack

from exactshap.circuit import Binary, Builder, Categorical, Circuit, Domain, Numeric
from exactshap.errors import ExactShapError, brief, listing
from exactshap.models.boolean.text import from_formula
from exactshap.models.trees import from_tree
from exactshap.strategies.scalars import numbers, st

THRESHOLDS = (1, 2.5, 4)
LEVELS = ("a", "b", "c")
DOMAINS: dict[str, Domain] = {
    "binary": Binary(),
    "numeric": Numeric.typed(tuple(map(Fraction, THRESHOLDS))),
    "categorical": Categorical(LEVELS),
}

_WEIGHTS = (1, -1, 2, -2, 3, *map(Fraction, ("1/2", "-1/2", "1/3", "-3/2")))
_THIRDS = st.integers(0, 2)

Kind = Literal["binary", "numeric", "categorical"]

_Step = tuple[Any, ...]
_Features = tuple[tuple[str, str], ...]  # each name with its kind


class _ModelOptions(TypedDict, total=False):
    min_features: int
    max_features: int
    kinds: Sequence[Kind]
    boolean: bool


def trees(
    *,
    min_features: int = 1,
    max_features: int = 4,
    kinds: Sequence[Kind] = ("binary",),
    boolean: bool = False,
    max_depth: int = 4,
    leaves: st.SearchStrategy[Any] | None = None,
) -> st.SearchStrategy[Circuit]:
    """Decision trees over the features x0, x1, ….

    Parameters:
        min_features: The fewest features. A tree may ignore some of them.
        max_features: The most features.
        kinds: What a feature may be: "binary", "numeric" (with the thresholds 1, 2.5 and 4) or
            "categorical" (with the values "a", "b" and "c").
        boolean: Whether every leaf is 0 or 1.
        max_depth: The most tests on one path, which may test a feature more than once.
        leaves: A strategy for the leaves, such as `formulas()`. By default it is `numbers()`.

    Returns:
        A strategy for circuits.

    Guarantee:
        A failing tree is printed as the call to `from_tree` that rebuilds it.

    Cost:
        A draw is linear in the tree's size.

    Example:
        >>> from hypothesis import find
        >>> find(trees(min_features=2), lambda tree: True).features
        ('x0', 'x1')
    """
    ends = st.sampled_from([0, 1]) if boolean else numbers() if leaves is None else leaves

    @cache
    def over(features: _Features) -> st.SearchStrategy[Circuit]:
        @cache
        @st.composite
        def subtree(draw: st.DrawFn, depth: int, high: bool) -> Any:
            # Every node starts with the same draw, so that a subtree can shrink into its parent's place.
            splits = draw(_THIRDS) or not depth
            if not splits or depth >= max_depth or not features:
                return 1 - draw(ends) if high else draw(ends)  # the simplest split is not constant
            name, kind = draw(tested)
            if kind == "categorical":
                branches = {level: draw(subtree(depth + 1, level == LEVELS[-1])) for level in LEVELS}
                return {"feature": name, "branches": branches}
            test = {"threshold": draw(st.sampled_from(THRESHOLDS))} if kind == "numeric" else {}
            sides = {side: draw(subtree(depth + 1, side == "high")) for side in ("low", "high")}
            return {"feature": name, **test, **sides}

        tested = st.sampled_from(features) if features else st.nothing()
        return st.builds(from_tree, subtree(0, False), st.just([name for name, _ in features]))

    return _features(min_features, max_features, kinds).flatmap(over)


def circuits(
    *,
    min_features: int = 1,
    max_features: int = 4,
    kinds: Sequence[Kind] = ("binary",),
    boolean: bool = False,
    max_steps: int = 12,
) -> st.SearchStrategy[Circuit]:
    """Circuits of decisions, weighted sums, products and negations, in which nodes are shared.

    Parameters:
        min_features: The fewest features. A circuit may ignore some of them.
        max_features: The most features.
        kinds: What a feature may be, as for `trees`.
        boolean: Whether the output is always 0 or 1.
        max_steps: The most operations, each of which adds a few nodes.

    Returns:
        A strategy for circuits.

    Guarantee:
        A failing circuit is printed as the call to `from_steps` that rebuilds it.

    Cost:
        A draw is about linear in `max_steps`.

    Example:
        >>> from hypothesis import find
        >>> find(circuits(min_features=2), lambda circuit: True).features
        ('x0', 'x1')
    """
    operations = ["decision", "decision", "xor", "xor", "product", "product", "not"] + ["sum", "sum"] * (
        not boolean
    )
    choice = st.integers(0, max(max_steps, max_features, 13))
    # With more than four draws in a plan, hypothesis no longer tries to drop it whole.
    plan = st.tuples(st.sampled_from(operations), choice, choice, choice)
    # One list would usually be too short.
    half = st.lists(plan, min_size=1, max_size=max(max_steps // 2, 1))
    plans = st.tuples(half, st.lists(plan, max_size=max_steps // 2)).map(lambda pair: pair[0] + pair[1])

    @cache
    def over(features: _Features) -> st.SearchStrategy[Circuit]:
        return st.builds(from_steps, st.just(dict(features)), plans.map(partial(_steps, dict(features))))

    return _features(min_features, max_features, kinds).flatmap(over)


def models(**options: Unpack[_ModelOptions]) -> st.SearchStrategy[Circuit]:
    """Either `trees` or `circuits`.

    Parameters:
        options: Those that the two share: `min_features`, `max_features`, `kinds` and `boolean`.

    Returns:
        A strategy for circuits.

    Guarantee:
        A failing model is printed as the call that rebuilds it.

    Cost:
        That of `trees` or `circuits`.

    Example:
        >>> from hypothesis import find
        >>> find(models(max_features=1), lambda model: True).features
        ('x0',)
    """
    return st.one_of(trees(**options), circuits(**options))


def voting_games(*, min_features: int = 1, max_features: int = 4) -> st.SearchStrategy[Circuit]:
    """Weighted voting games, whose output is 1 if the weights of the features that are 1 reach a quota.

    Parameters:
        min_features: The fewest voters, which is at least 1.
        max_features: The most voters.

    Returns:
        A strategy for circuits over the features x0, x1, ….

    Guarantee:
        Weights run from 0 to 9. A failing game is printed as the call to `from_formula` that rebuilds it.

    Cost:
        A draw is at most quadratic in the voters.

    Example:
        >>> from hypothesis import find
        >>> find(voting_games(min_features=2), lambda game: True).features
        ('x0', 'x1')
    """

    @st.composite
    def text(draw: st.DrawFn) -> str:
        names = [name for name, _ in draw(voters)]
        weights = [draw(st.sampled_from([*range(1, 10), 0])) for _ in names]
        terms = ", ".join(f"{weight}*{name}" for weight, name in zip(weights, names, strict=True))
        return f"atleast({draw(st.integers(1, max(sum(weights), 1)))}, {terms})"

    voters = _features(max(min_features, 1), max_features, ["binary"])
    return st.builds(from_formula, text())


def from_steps(features: Mapping[str, str], steps: Sequence[_Step]) -> Circuit:
    """Rebuild a circuit that `circuits` drew, from what hypothesis printed.

    Parameters:
        features: Each feature's name and kind.
        steps: Node 0 is the constant 0, and node 1 the constant 1. Each step adds the next node. A step is
            `("decision", feature, low, high, cells)`, `("sum", nodes, weights)`, `("product", nodes)` or
            `("not", node)`.

    Returns:
        The circuit that computes the last node.

    Guarantee:
        It is the circuit that was drawn.

    Cost:
        Linear in the steps.

    Example:
        >>> from_steps({"x0": "binary"}, [("decision", "x0", 0, 1, [1]), ("not", 2)]).predict([0]).item()
        1.0
    """
    builder = Builder(list(features), [DOMAINS[kind] for kind in features.values()])
    nodes = [builder.zero, builder.one]
    for step in steps:
        match step:
            case ("decision", name, low, high, cells):
                nodes.append(builder.decision(builder.features.index(name), nodes[low], nodes[high], cells))
            case ("sum", terms, weights):
                nodes.append(builder.sum([nodes[term] for term in terms], weights))
            case ("product", factors):
                nodes.append(builder.product(nodes[factor] for factor in factors))
            case ("not", child):
                nodes.append(builder.complement(nodes[child]))
            case _:
                raise ExactShapError(
                    f"{brief(step)} is not a step: copy the steps as hypothesis printed them"
                )
    return builder.build(nodes[-1])


def _steps(features: dict[str, str], plans: list[_Step]) -> list[_Step]:
    """Turn any choices into valid steps. Each builds on the step before, so that all reach the root."""
    steps: list[_Step] = []
    scopes: list[set[str]] = [set(), set()]
    names = list(features)

    def add(step: _Step, scope: set[str]) -> int:
        steps.append(step)
        scopes.append(scope)
        return len(scopes) - 1

    def decide(name: str, low: int, high: int, pick: int) -> int:
        size = DOMAINS[features[name]].size
        subset = (pick + 1) % (2**size - 2) + 1
        cells = [cell for cell in range(size) if subset >> cell & 1]
        return add(("decision", name, low, high, cells), {name} | scopes[low] | scopes[high])

    for operation, first, second, third in plans:
        last = len(scopes) - 1
        other = first % last
        unused = [name for name in names if name not in scopes[last]]
        if names and (operation in ("decision", "xor") or not steps):
            if operation == "xor":  # makes scores that change sign
                other = add(("not", last), scopes[last])
            options = names if second % 3 == 2 else unused or names
            decide(options[second // 3 % len(options)], other, last, third)
        elif operation == "sum":
            terms = [last, other] + [second % last] * (third % 2)
            weights = [_WEIGHTS[pick % len(_WEIGHTS)] for pick in (third, second, first)]
            add(("sum", terms, weights[: len(terms)]), _union(scopes, terms))
        elif operation == "product" and len(names) > 1:
            base = max(node for node, scope in enumerate(scopes) if len(scope) < len(names))
            factors = [base]
            for _ in range(1 + third % 2):
                taken = _union(scopes, factors)
                if free := [name for name in names if name not in taken]:
                    apart = [node for node, scope in enumerate(scopes) if node != 1 and not scope & taken]
                    factors.append(decide(free[second % len(free)], apart[first % len(apart)], 1, third // 2))
            joined = add(("product", factors), _union(scopes, factors))
            if base != last:  # which has no feature to spare
                decide(names[first % len(names)], last, joined, third)
        else:
            add(("not", last), scopes[last])
    return steps


def _union(scopes: list[set[str]], nodes: list[int]) -> set[str]:
    return set().union(*(scopes[node] for node in nodes))


def _features(least: int, most: int, kinds: Sequence[str]) -> st.SearchStrategy[_Features]:
    if isinstance(kinds, str) or not kinds or not set(kinds) <= set(DOMAINS):
        raise ExactShapError(f"kinds must be a list among {listing(DOMAINS)}, not {brief(kinds)}")
    if not 0 <= least <= most:
        raise ExactShapError(f"min_features is {least}, but must lie between 0 and max_features, {most}")
    # Larger counts come more often.
    counts = [count for count in range(least, most + 1) for _ in range(count - least + 1)]
    return st.tuples(st.sampled_from(counts), *[st.sampled_from(list(kinds))] * most).map(
        lambda drawn: tuple((f"x{j}", kind) for j, kind in enumerate(drawn[1 : drawn[0] + 1]))
    )
