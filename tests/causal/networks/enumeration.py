"""Causal values on discrete networks by brute force over orders and joint states, and cases to try."""

from fractions import Fraction
from functools import cache
from itertools import permutations, product
from math import prod
from typing import NamedTuple

from hypothesis import settings
from hypothesis import strategies as st

import exactshap as es
from exactshap import causal
from exactshap.circuit.domains import Categorical

VARIANTS = [(c, a) for c in ("causal", "conditional", "marginal") for a in (False, True)]


def share(fraction):
    """Settings for this share of the profile's examples."""
    return settings(max_examples=round(settings().max_examples * fraction))


class Case(NamedTuple):
    """`nodes` is a typed-in network whose tables map tuples to lists. `function` takes a mapping."""

    nodes: dict
    model: object
    function: object
    entity: dict

    @property
    def network(self):
        return causal.BayesianNetwork(
            {
                n: spec if spec["parents"] else spec | {"table": spec["table"][()]}
                for n, spec in self.nodes.items()
            }
        )


def entry(nodes, name, state):
    spec = nodes[name]
    return spec["table"][tuple(state[p] for p in spec["parents"])][spec["states"].index(state[name])]


def nodes_of(network):
    """A network's tables as plain mappings."""
    return {
        name: {
            "states": list(states),
            "parents": parents,
            "table": {
                key: [network.probability(name, s, dict(zip(parents, key, strict=True))) for s in states]
                for key in product(*(network.states[p] for p in parents))
            },
        }
        for (name, states), parents in zip(network.states.items(), network.parents.values(), strict=True)
    }


def worths(case, conditioning):
    """The mean output when one set is intervened or conditioned on, and the model is shown another."""
    nodes, entity = case.nodes, case.entity
    joint = [dict(zip(nodes, s, strict=True)) for s in product(*(n["states"] for n in nodes.values()))]

    @cache
    def law(setting):
        held = () if conditioning == "marginal" else setting
        drawn = [name for name in nodes if conditioning != "causal" or name not in setting]
        states = [state for state in joint if all(state[name] == entity[name] for name in held)]
        return [(state, prod(entry(nodes, name, state) for name in drawn)) for state in states]

    @cache
    def worth(setting, showing):
        shown = {name: entity[name] for name in showing}
        total = sum(p * case.function(state | shown) for state, p in law(setting))
        return total / sum(p for _, p in law(setting)) if conditioning == "conditional" else total

    return worth


def by_orders(case, conditioning="causal", asymmetric=False):
    """The values, their direct parts and the base value."""
    nodes, worth = case.nodes, worths(case, conditioning)
    orders = [
        order
        for order in permutations(nodes)
        if not asymmetric or all(order.index(p) < order.index(n) for n in nodes for p in nodes[n]["parents"])
    ]
    values, direct = dict.fromkeys(nodes, 0), dict.fromkeys(nodes, 0)
    for order in orders:
        for k, name in enumerate(order):
            before, after = frozenset(order[:k]), frozenset(order[: k + 1])
            values[name] += Fraction(1, len(orders)) * (worth(after, after) - worth(before, before))
            direct[name] += Fraction(1, len(orders)) * (worth(before, after) - worth(before, before))
    return list(values.values()), list(direct.values()), worth(frozenset(), frozenset())


def random_nodes(random, size, sizes=(1, 2, 2, 2, 3), density=0.6, least=0):
    """Tables have zeros unless `least` is positive, and the nodes are not in causal order."""
    names = [f"n{j}" for j in range(size)]
    states = {name: list(range(random.choice(sizes))) for name in names}
    nodes = {}
    for j, name in enumerate(names):
        parents = [parent for parent in random.sample(names[:j], j) if random.random() < density]
        table = {}
        for key in product(*(states[parent] for parent in parents)):
            counts = [random.randint(least, 4) for _ in states[name]]
            counts[random.randrange(len(counts))] += 1
            table[key] = [Fraction(count, sum(counts)) for count in counts]
        nodes[name] = {"states": states[name], "parents": parents, "table": table}
    return {name: nodes[name] for name in random.sample(names, size)}


def random_model(random, nodes):
    """A circuit with sums, products and repeated tests, and the same function in plain Python."""
    names = list(nodes)
    domains = [Categorical(tuple(nodes[name]["states"])) for name in names]
    builder = es.Builder(names, domains)

    def grow(depth, free):
        kind = random.choice("DDDDSP") if depth and free else "C"
        if kind == "C":
            value = Fraction(random.randint(-4, 4), random.choice([1, 2, 3]))
            return builder.constant(value), lambda x: value
        cut = random.randint(0, len(free))
        scopes = (free[:cut], free[cut:]) if kind == "P" else (free, free)
        (a, f), (b, g) = (grow(depth - 1, scope) for scope in scopes)
        if kind == "S":
            return builder.sum([a, b], [2, -1]), lambda x: 2 * f(x) - g(x)
        if kind == "P":
            return builder.product([a, b]), lambda x: f(x) * g(x)
        j = random.choice(free)
        cells = random.sample(nodes[names[j]]["states"], 1)
        return builder.decision(j, a, b, cells), lambda x: g(x) if x[names[j]] in cells else f(x)

    root, function = grow(3, list(range(len(names))))
    return builder.build(root), function


@st.composite
def cases(draw, most=4, **options):
    random = draw(st.randoms(use_true_random=True))
    nodes = random_nodes(random, random.randint(2, most), **options)
    entity = {name: random.choice(spec["states"]) for name, spec in nodes.items()}
    return Case(nodes, *random_model(random, nodes), entity)
