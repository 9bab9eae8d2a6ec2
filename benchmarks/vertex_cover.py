"""Each method on the reduction from vertex cover, which it solves as an ordinary tree."""

import math
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import median

import networkx as nx

import exactshap as es
import reductions
from benchmarks.harness import data, duration, run_python, table, timed

LIMIT = 60  # seconds for one decision
BUDGET = 200  # seconds for all series together
SIZES = [10, 13, 16, 18, 20, 22, 25, 30, 35, 40, 50, 60, 70, 80, 90, 100, 120, 140, 160]
TARGETS = {"enumerate": 0, "ilp": 20, "branch": 40, "sat": 50, "auto": 100}
PLOT = Path(__file__).parent.parent / "docs" / "benchmarks" / "vertex_cover.png"


@cache
def random_case(n):
    """G(n, 0.2) and the size of its least cover, from networkx's clique search."""
    graph = reductions.random_graph(n, 0.2, rng=0)
    return graph, n - nx.max_weight_clique(nx.complement(graph), weight=None)[1]


def decide(graph, k, answer, method, end=math.inf):
    """The seconds to build the tree and decide, or None if that fails. A wrong answer stops the run."""
    start = time.perf_counter()
    instance, limit = reductions.vertex_cover(graph, k), min(LIMIT, max(end - start, 0))
    try:
        verdict = instance.solve(method=method, time_limit=limit)
    except es.LimitError:
        return None
    seconds = time.perf_counter() - start
    if verdict.answer is None:
        return None
    assert verdict.answer is answer, (method, len(graph), k)
    assert (instance.decode(verdict) is not None) == answer
    return seconds


def both(graph, least, method, end=math.inf):
    """The seconds at the least cover and, if that was decided, one below."""
    at = decide(graph, least, True, method, end)
    return at, at and decide(graph, least - 1, False, method, end)


def warm_up(method):
    for n in (8, 14):
        both(*random_case(n), method)
    both(*random_case(70), "sat")  # exact values of a high degree have kernels of their own


def series(method, share):
    """The seconds by size, and why the series ends. Past its target, it keeps to its share of time."""
    warm_up(method)
    times, start = {}, time.perf_counter()
    for n in SIZES:
        if len(times) >= 3:
            first, *_, last = list(times)[-3:]
            growth = max(max(times[last]) / max(times[first]), 1) ** ((n - last) / (last - first))
            if n > TARGETS[method] and max(times[last]) * growth > LIMIT:
                return times, f"{n} would pass the limit"
            if n > TARGETS[method] and time.perf_counter() - start + sum(times[last]) * growth > share:
                return times, "the run's time is spent"
        end = start + share if n > TARGETS[method] else math.inf
        pair = both(*random_case(n), method, end)
        if None in pair and time.perf_counter() >= end:
            return times, "the run's time is spent"
        times[n] = pair
        if None in pair:
            return times, f"{n} is undecided"
    return times, "no larger graph is tried"


def random_graphs():
    end, results = time.perf_counter() + BUDGET, {}
    for place, method in enumerate(TARGETS):
        results[method] = series(method, (end - time.perf_counter()) / (len(TARGETS) - place))
    plot({method: times for method, (times, _) in results.items()})

    def cell(times, n):
        return " / ".join(duration(t) if t else "undecided" for t in times[n]) if n in times else ""

    tried = [n for n in SIZES if any(n in times for times, _ in results.values())]
    rows = [[n, random_case(n)[1], *(cell(times, n) for times, _ in results.values())] for n in tried]
    rows.append(["Ends because", "", *(reason for _, reason in results.values())])
    figure = f"![Time against the number of vertices for each method]({PLOT.name})"
    return figure + "\n\n" + table(["n", "Least cover", *(f"`{method}`" for method in results)], rows)


def plot(results):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    for side, (ax, title) in enumerate(zip(axes, ["At the least cover: yes", "One below: no"], strict=True)):
        for (method, times), marker in zip(results.items(), "s^Dov", strict=True):
            decided = {n: pair[side] for n, pair in times.items() if pair[side]}
            ax.plot(list(decided), list(decided.values()), marker=marker, markersize=4, label=method)
        ax.axhline(LIMIT, color="grey", linestyle=":", label=f"{LIMIT} s limit")
        ax.set(title=title, xlabel="vertices of G(n, 0.2)", yscale="log")
        ax.grid(alpha=0.25)
    axes[0].set_ylabel("seconds")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(PLOT, dpi=100)


def hardness():
    rows = []
    warm_up("auto")
    for dial in (0, 0.25, 0.5, 1):
        graphs = [reductions.planted_graph(250, hardness=dial, rng=seed) for seed in range(3)]
        seconds = median(decide(g, len(g.graph["cover"]), True, "auto") or math.inf for g in graphs)
        shown = duration(seconds) if seconds < math.inf else "undecided"
        rows.append([dial, median(graph.number_of_edges() for graph in graphs), shown])
    return table(["`hardness`", "Edges", "Finding a least cover"], rows)


def published():
    if data("graphs") is None:
        return None
    rows = []
    warm_up("auto")
    for name, least in (("johnson8-2-4.clq", 24), ("MANN_a9.clq", 29)):
        graph = reductions.read_graph(data(f"graphs/{name}"), complement=True)
        times = " / ".join(duration(t) if t else "undecided" for t in both(graph, least, "auto"))
        rows.append([f"`{name}`, complement", len(graph), f"Decide {least} and {least - 1}", times])

    instance = reductions.vertex_cover(reductions.read_graph(data("graphs/vc-exact_006.gr")), 126)
    witness = instance.encode(reductions.read_cover(data("graphs/vc-exact_006.vc")))
    seconds, scores = timed(lambda: es.shap_values(instance.model, instance.entity, witness, exact=True), 1)
    assert scores[instance.feature] == instance.threshold
    rows.append(["`vc-exact_006.gr`", 200, "Exact scores at the organisers' cover of 126", duration(seconds)])

    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "frb.json")
        command = ["-m", "exactshap", "generate", data("graphs/frb30-15-1.mis"), "-k", 420, "-o", saved]
        seconds, megabytes, _ = run_python(*command)
        size = saved.stat().st_size / 1e6
    cost = f"{duration(seconds)}, {megabytes:.0f} MB of memory, a file of {size:.1f} MB"
    rows.append(["`frb30-15-1.mis`", 450, "`exactshap generate`, from start to exit", cost])
    return table(["Graph", "Vertices", "Task", "Cost"], rows)


FIGURES = [random_graphs, hardness, published]
