"""Intervals over a box: against SCIP, to the end of tightness, by enumeration and from the command line."""

import json
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

import exactshap as es
from benchmarks.binary_models import dataset, fitted, label
from benchmarks.harness import data, duration, ratio, run_python, table, timed
from benchmarks.release import under_both


def scip_maximum(objective, time_limit=5):
    """SCIP's solve time and optimum, with a variable for each monomial and only the constraints that bind."""
    import pyscipopt

    from exactshap.objective.box.expansion import monomials

    terms = {variables: float(coefficient) for variables, coefficient in monomials(objective).items()}
    constant, scale = terms.pop((), 0.0), max(map(abs, terms.values()), default=1.0)
    model = pyscipopt.Model()
    model.hideOutput()
    model.setParam("limits/time", time_limit)
    picks = {j: model.addVar(vtype="B") for j in objective.support.tolist()}
    total = []
    for variables, coefficient in terms.items():
        factors = [picks[j] for j in variables]
        term = factors[0] if len(factors) == 1 else model.addVar(ub=1)
        if len(factors) > 1 and coefficient > 0:
            model.addConss([term <= factor for factor in factors])
        elif len(factors) > 1:
            model.addCons(term >= pyscipopt.quicksum(factors) - (len(factors) - 1))
        total.append(coefficient / scale * term)
    model.setObjective(pyscipopt.quicksum(total), "maximize")
    seconds, _ = timed(model.optimize, repeats=1)
    return seconds, constant + scale * model.getObjVal() if model.getStatus() == "optimal" else None


def against_scip():
    from exactshap.regions.segments import segment_family  # the release, which imports this file, lacks it

    rows = []
    for name in filter(dataset, [60, 120, "kr-vs-kp", "anneal"]):
        model, entity, product = fitted(name)
        for radius in (0.05, 0.1):
            box = es.Box.around(product, radius)
            ours, result = timed(lambda m=model, e=entity, b=box: es.shap_intervals(m, e, b))
            assert result.tight
            family, times = segment_family(model, entity, box), []
            count = len(model.features)
            for turn, i in enumerate(np.random.default_rng(0).choice(count, 6, replace=False).tolist()):
                sign, interval = (1, -1)[turn % 2], result[model.features[i]]
                seconds, value = scip_maximum(family.objective({i: sign}))
                assert (
                    value is None or abs(sign * value - (interval.high if sign > 0 else interval.low)) < 1e-4
                )
                times.append(seconds)
            theirs = 2 * count * statistics.mean(times)
            rows.append([label(name), f"±{radius}", duration(ours), duration(theirs), ratio(theirs, ours)])
    script = (
        "import exactshap as es; from benchmarks.binary_models import fitted; m, e, p = fitted(120);"
        "assert es.shap_intervals(m, e, es.Box.around(p, 0.1)).tight"
    )
    memory = run_python("-c", script)[1]
    header = ["Data, features", "Radius", "exactshap, all extremes", "SCIP, scaled up", "Ratio"]
    return (
        f"{table(header, rows)}\n\nPeak memory at 120 features and ±0.1, fitting included: {memory:.0f} MB."
    )


def reach(model, entity, box, time_limit):
    """The time, how many intervals are tight, and how wide the others' bounds are."""
    start = time.perf_counter()
    result = es.shap_intervals(model, entity, box, time_limit=time_limit)
    seconds = time.perf_counter() - start
    loose = [float(interval.high - interval.low) for interval in result.values() if not interval.tight]
    width = f"{statistics.median(loose):.2g}" if loose else ""
    return [duration(seconds), f"{len(result) - len(loose)} of {len(result)}", width]


REACH = ["Time", "Tight", "Median width of the rest"]


def tightness():
    cases = [(60, "boosted", 6, radius) for radius in (0.2, 0.3, 0.4, 1)]
    cases += [(60, "boosted", depth, 0.05) for depth in (8, 10)]
    cases += [("kr-vs-kp", "boosted", 6, 1), ("kr-vs-kp", "forest", None, 0.05), (60, "forest", None, 0.05)]
    rows = []
    for name, kind, depth, radius in cases:
        if dataset(name):
            model, entity, product = fitted(name, kind, depth)
            title = f"boosted, depth {depth}" if depth else "default random forest"
            reached = reach(model, entity, es.Box.around(product, radius), 15)
            rows.append([label(name), title, "whole cube" if radius == 1 else f"±{radius}", *reached])
    return table(["Data, features", "Model", "Radius", *REACH], rows)


def accepted(model):
    """An entity that a Boolean circuit accepts: the first product of its gates."""
    gates, constants, literals = model.lowered
    entity, slots = [0] * len(model.features), [gates.slots - 1]
    while slots:
        slot = slots.pop()
        if slot >= gates.inputs:
            edge = gates.start[slot - gates.inputs]
            slots += [gates.left[edge], gates.right[edge]]
        elif (literal := slot - len(constants)) >= 0:
            entity[literals.feature[literal]] = int(literals.bounds_of(literal)[0])
    return entity


def circuit_reach(name):
    """The seconds, how many intervals are tight, out of how many, and the others' median width."""
    for own in "VP9_d4", "berkeleydb_dsharp", name:  # the first two load the kernels
        model = es.load(data(f"circuits/{own}.nnf"))
        box, entity = es.Box(dict.fromkeys(model.features, (0.45, 0.55))), accepted(model)
        start = time.perf_counter()
        result = es.shap_intervals(model, entity, box, time_limit=15)
    seconds = time.perf_counter() - start
    loose = [float(interval.high - interval.low) for interval in result.values() if not interval.tight]
    return seconds, len(result) - len(loose), len(result), statistics.median(loose or [0])


def circuits():
    if not data("circuits"):
        return None
    rows = []
    for name in ("uf20-01_dsharp", "VP9_d4", "berkeleydb_dsharp", "axTLS_d4", "busybox_c2d", "auto1_c2d"):
        (before, old, *_), (seconds, new, count, width) = under_both(circuit_reach, name)
        counts = f"{old} in {duration(before)}", f"{new} in {duration(seconds)}", f"{new / old:.1f}×"
        rows.append([f"`{name}.nnf`", count, *counts, f"{width:.2g}" if width else ""])
    return table(["Circuit", "Features", "Tight, release 0.1.0", "Tight, today", "Ratio", REACH[-1]], rows)


def enumeration():
    script = (
        "import time, exactshap as es; from benchmarks.binary_models import fitted; m, e, p = fitted({n});"
        "ask = lambda: es.shap_intervals(m, e, es.Box.around(p, 0.1), features=['x0'], method='enumerate');"
        "ask(); start = time.perf_counter(); assert ask().tight; print(time.perf_counter() - start)"
    )
    rows = []
    for count in (22, 26, 28):
        _, memory, output = run_python("-c", script.format(n=count))
        rows.append([count, duration(float(output)), f"{memory:.0f} MB"])
    return table(["Features", "One score's two extremes", "Peak memory, fitting included"], rows)


def votes(count, step):
    """The seconds and the tight intervals for a majority, in which every `step`-th voter says yes."""
    for voters in 17, count:  # the first loads the kernels
        names = [f"x{k}" for k in range(voters)]
        builder = es.Builder(names)
        needing = [builder.one] + [builder.zero] * (voters // 2 + 1)  # by the number of votes still needed
        for k in reversed(range(voters)):
            needing[1:] = [builder.decision(k, low, high) for high, low in pairwise(needing)]
        model, entity = (
            builder.build(needing[-1]),
            [int(k % step == 0 or voters < count) for k in range(voters)],
        )
        start = time.perf_counter()
        found = es.shap_intervals(model, entity, es.Box(dict.fromkeys(names, (0.4, 0.6))), time_limit=8)
    return time.perf_counter() - start, sum(interval.tight for interval in found.values())


def majority():
    rows = []
    for count, step in (31, 1), (31, 2), (101, 1):
        reached = [
            f"{tight} tight in {duration(seconds)}" for seconds, tight in under_both(votes, count, step)
        ]
        rows.append([count, "All ones" if step == 1 else "Alternating", *reached])
    return table(["Voters", "Entity", "Release 0.1.0", "Today"], rows)


def command():
    if not dataset("kr-vs-kp"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        fitted("kr-vs-kp", "tree")[0].save(tree := Path(folder, "tree.json"))
        options = ["--data", data("tables/kr-vs-kp.txt"), "--drop", 0, "--row", 0, "--time-limit", 60]
        options += ["--independent", "--json"]
        seconds, _, output = run_python("-m", "exactshap", "intervals", tree, *options)
    tight = sum(interval["tight"] for interval in json.loads(output)["intervals"].values())
    job = f"A fully grown tree on kr-vs-kp, box from the data: {tight} of 73 tight"
    return table(["`exactshap intervals`", "Wall time"], [[job, duration(seconds)]])


FIGURES = [against_scip, tightness, circuits, enumeration, majority, command]
