"""A ranking, as a Hasse diagram or as each feature's range of ranks."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from exactshap._support.graph_layout import arrange
from exactshap.plots import canvas
from exactshap.robustness.ranking import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FONT = 9
_LETTER, _LINE, _GAP = 0.082, 0.16, 0.28
"""Inches at that size of font: of a letter, of a line, and between two boxes' texts."""
_TIED = 4
_LONGEST_SIDE = 100
_DIAGRAM_FEATURES = 10


def ranking(
    result: Ranking, *, top: int | None = canvas.TOP, diagram: bool | None = None, ax: Axes | None = None
) -> Axes:
    """The order of the scores, as a Hasse diagram or as a bar from each feature's best rank to its worst.

    In the diagram, one feature's score is always at least another's if a path of lines leads down from the
    first to the second. Features that always tie share a box.

    Parameters:
        result: What `ranking` gives for one entity.
        top: How many features to show, or None for all. It takes the highest ranked.
        diagram: Whether to draw the diagram. By default it is drawn for up to 10 features, and bars for more.
        ax: Matplotlib axes to draw on. By default, a new figure that fits the content.

    Returns:
        The axes. A diagram that is far broader than deep runs from left to right, as its title says.

    Guarantee:
        Every line is a dominance of the result, and every bar spans its bounds on a rank. Features with no
        path between them can swap, or are undecided.

    Cost:
        Linear in `top` for bars. A diagram is cubic at worst, and takes about a second at 100.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 0.9)})
        >>> ax = es.plots.ranking(es.ranking(es.from_formula("x & y"), [1, 1], region))
    """
    canvas.expect(result, Ranking, "the result of ranking for one entity")
    names = list(result.ranks)[: canvas.count_of(top)]
    is_diagram = len(names) <= _DIAGRAM_FEATURES if diagram is None else diagram
    return (_diagram if is_diagram else _rank_bars)(result, names, ax)


def _rank_bars(result: Ranking, names: list[str], ax: Axes | None) -> Axes:
    best, worst = np.array([result.ranks[name] for name in names], dtype=int).reshape(-1, 2).T
    ax = canvas.feature_axes(ax, names, entity=result.entity)
    from matplotlib.collections import PolyCollection  # quicker than `barh`, with its artist for each bar

    across = np.column_stack([best - 0.4, worst + 0.4]).repeat(2, axis=1)
    corners = np.dstack([across, np.add.outer(range(len(names)), [-0.3, 0.3, 0.3, -0.3])])
    for label, colour, marked in (
        ("one rank", canvas.BLUE, best == worst),
        ("best to worst rank", canvas.AMBER, best < worst),
    ):
        if len(rows := np.flatnonzero(marked)):
            ax.add_collection(PolyCollection(list(corners[rows]), facecolor=colour, label=label))
    for row, ranks in enumerate(zip(best, worst, strict=True)):
        canvas.annotate(ax, canvas.rank_text(*ranks), ranks[1] + 0.4, row)
    last = worst.max(initial=1)
    ax.set(xlim=(0.5, 1.12 * last + 0.5), xlabel="rank")
    ax.set_xticks([1, *(tick for tick in ax.get_xticks() if 1 < tick <= last and tick % 1 == 0)])
    canvas.set_title(ax, result.title(), len(names), len(result.ranks))
    canvas.add_legend(ax)
    return ax


def _diagram(result: Ranking, names: list[str], ax: Axes | None) -> Axes:
    groups, edges = hasse(result, names)
    short = dict(zip(names, canvas.shortened(names), strict=True))
    labels = [_label([short[name] for name in group]) for group in groups] or [["no features"]]
    boxes = np.array([(_LETTER * max(map(len, lines)), _LINE * len(lines)) for lines in labels]) + _GAP

    down, across = _Drawing(boxes, edges, sideways=False), _Drawing(boxes, edges, sideways=True)
    drawing = down if down.size[0] <= max(10, *across.size) else across
    size = np.maximum(drawing.size, (4, 1))
    scale, given = min(1, _LONGEST_SIDE / size.max()), ax is not None
    ax = canvas.axes(ax, *(size * scale + (0.2, 0.8)))
    if given:
        scale = min(1, *(ax.bbox.size / (ax.figure.dpi * size)))
    for route in drawing.routes():
        ax.plot(*route.T, color=canvas.GREY, linewidth=0.9 if len(edges) < 100 else 0.5)
    frame = {"boxstyle": "round", "facecolor": "#e8f1f8", "edgecolor": canvas.BLUE, "linewidth": 0.8}
    for (x, y), lines in zip(drawing.centres(), labels, strict=True):
        text = canvas.literal("\n".join(lines))
        ax.text(x, y, text, ha="center", va="center", fontsize=_FONT * scale, bbox=frame, usetex=False)
    left, upper = (drawing.size - size) / 2
    ax.set(xlim=(left, left + size[0]), ylim=(upper + size[1], upper))
    ax.set_axis_off()
    direction = "Left dominates right" if drawing.sideways else "Higher dominates lower"
    canvas.set_title(ax, f"{result.title()}. {direction}", len(names), len(result.ranks))
    return ax


def hasse(result: Ranking, names: list[str]) -> tuple[list[list[str]], list[tuple[int, int]]]:
    """The groups of tied features, dominant ones first, and the dominances that no others imply."""
    import networkx as nx

    ties = nx.condensation(result.subgraph(names))
    members: dict[int, list[str]] = {}
    for name in names:
        members.setdefault(ties.graph["mapping"][name], []).append(name)
    ranked = {group: k for k, group in enumerate(members)}
    place = {group: k for k, group in enumerate(nx.lexicographical_topological_sort(ties, ranked.get))}
    edges = sorted((place[a], place[b]) for a, b in nx.transitive_reduction(ties).edges)
    return [members[group] for group in place], edges


def _label(names: list[str]) -> list[str]:
    listed = names if len(names) <= _TIED else [*names[: _TIED - 1], f"{len(names) - _TIED + 1:,} more"]
    entries = [listed[0], *(f"= {name}" for name in listed[1:])]
    return [line for entry in entries for line in textwrap.wrap(entry, 25) or [""]]


class _Drawing:
    """A layout in inches, from the top left. Lines bend only between layers, so they cross no box."""

    def __init__(self, boxes: np.ndarray, edges: list[tuple[int, int]], sideways: bool) -> None:
        self.sideways, self._axes = sideways, slice(None, None, -1 if sideways else 1)
        along, deep = boxes[:, self._axes].T
        self._layout = arrange(along.tolist(), edges, lane=0.05)
        self._thick = np.zeros(self._layout.depth)
        np.maximum.at(self._thick, [layer for _, layer in self._layout.nodes], deep)
        between = min(0.12 + 0.04 * self._layout.breadth, 0.6)
        self._middle = np.cumsum(self._thick + between) - (self._thick + between) / 2
        self.size = np.array([self._layout.breadth, (self._thick + between).sum()])[self._axes]

    def centres(self) -> np.ndarray:
        return np.array([(x, self._middle[layer]) for x, layer in self._layout.nodes])[:, self._axes]

    def routes(self) -> list[np.ndarray]:
        reach = (self._thick - _GAP / 2) / 2
        routes = (
            [(x, self._middle[layer] + side * reach[layer]) for x, layer in route for side in (-1, 0, 1)]
            for route in self._layout.routes
        )
        return [np.array(route)[1:-1, self._axes] for route in routes]
