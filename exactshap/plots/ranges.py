"""Plots of scores' intervals."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from exactshap._support.about import About
from exactshap._support.unsettled import Unsettled
from exactshap.errors import ExactShapError, brief
from exactshap.plots import canvas
from exactshap.robustness.ranges import Intervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIGNS = {
    "positive": (canvas.RED, "+"),
    "never negative": (canvas.AMBER, "≥0"),
    "negative": (canvas.BLUE, "-"),
    "never positive": (canvas.SKY, "≤0"),
    "either sign": (canvas.PURPLE, "±"),
    "zero": (canvas.INK, "0"),
    "sign undecided": (canvas.GREY, "?"),
}
_LINES = 10


def intervals(result: Intervals, *, top: int | None = canvas.TOP, ax: Axes | None = None) -> Axes:
    """Each score's range as a bar, coloured by its sign, with a dot at the estimate.

    Parameters:
        result: What `shap_intervals` gives for one entity.
        top: How many features to show, or None for all. It takes those whose scores can be largest.
        ax: Matplotlib axes to draw on. By default, a new figure that fits the content.

    Returns:
        The axes. A bar spans the scores that were attained. If the bounds are wider, whiskers reach them.
        For a `Population`, the bar is the confidence interval. Each feature is labelled with its value.

    Guarantee:
        It draws only what the result already holds, rounded to floats.

    Cost:
        Linear in the number of features.

    Example:
        >>> import exactshap as es
        >>> region = es.Box({"x": (0.2, 0.4), "y": (0.5, 0.9)})
        >>> ax = es.plots.intervals(es.shap_intervals(es.from_formula("x & y"), [1, 1], region))
    """
    canvas.expect(result, Intervals, "the result of shap_intervals for one entity")
    table = result.table()  # unlike `attained`, it computes nothing
    low, high = canvas.floats(table["low"]), canvas.floats(table["high"])
    chosen = canvas.largest(np.maximum(abs(low), abs(high)), top)
    chosen = chosen[canvas.largest((low + high)[chosen], None)]
    low, high = low[chosen], high[chosen]
    least = canvas.floats(table.get("least attained", table["low"]))[chosen]
    most = canvas.floats(table.get("most attained", table["high"]))[chosen]
    sign, names = np.array(table["sign"])[chosen], [table["feature"][k] for k in chosen]

    ax = canvas.feature_axes(ax, names, entity=result.entity)
    for label, (colour, symbol) in _SIGNS.items():
        if len(rows := np.flatnonzero((sign == symbol) & ~np.isnan(least))):
            lengths = (most - least)[rows]
            ax.barh(rows, lengths, 0.6, least[rows], color=colour, edgecolor=colour, label=label, zorder=3)
    if "proved" in table:  # some bounds are wider than the bars
        tight, proved = (np.array(table[name], dtype=bool)[chosen] for name in ("tight", "proved"))
        canvas.add_whiskers(ax, np.flatnonzero(proved & ~tight), low, high, "proved bounds")
        canvas.add_whiskers(ax, np.flatnonzero(~proved), low, high, "bounds, not proved", linestyles="dotted")
    estimates = canvas.floats([result[name].fields()["estimate"] for name in names])  # NaN if not computed
    if not np.isnan(estimates).all():
        style: dict[str, Any] = {
            "color": canvas.INK,
            "markerfacecolor": "white",
            "markersize": 3.5,
            "zorder": 5,
        }
        ax.plot(estimates, range(len(names)), "o", label="estimate", **style)
    ax.set_xlabel("score")
    canvas.set_title(ax, result.title(), len(chosen), len(result))
    canvas.add_legend(ax)
    return ax


def widths(results: Mapping[int, Intervals], *, top: int | None = canvas.TOP, ax: Axes | None = None) -> Axes:
    """How each interval narrows as the sample grows.

    Parameters:
        results: For each sample size, what `shap_intervals` gives over a region from that many rows.
        top: How many features to show, or None for all. It takes the widest on average, and names ten.
        ax: Matplotlib axes to draw on. By default, a new figure that fits the content.

    Returns:
        The axes. The x and y scales are logarithmic, so a width of 0 is left out.

    Guarantee:
        The widths are those of the bounds, so none is narrower than the true range.

    Cost:
        Linear in the number of intervals.

    Example:
        >>> import exactshap as es
        >>> rows = {"x": [0, 1] * 500}
        >>> boxes = {n: es.Box.from_data({"x": rows["x"][:n]}) for n in (100, 1000)}
        >>> model = es.from_formula("x")
        >>> ax = es.plots.widths({n: es.shap_intervals(model, [1], box) for n, box in boxes.items()})
    """
    what = "a mapping from sample sizes to results of shap_intervals"
    for size, result in canvas.expect(results, Mapping, what).items():
        canvas.expect(result, Intervals, what)
        if not (isinstance(size, Real) and float(size) > 0):
            raise ExactShapError(f"a sample size must be a number above 0, not {brief(size)}")
    sizes = sorted(results)
    if not sizes or any(set(result) != set(results[sizes[0]]) for result in results.values()):
        raise ExactShapError("give intervals for the same features at one or more sample sizes")
    names = list(results[sizes[0]])
    spans = canvas.floats([[results[n][name].high - results[n][name].low for n in sizes] for name in names])
    spans = spans.reshape(len(names), len(sizes))
    chosen = [k for k in canvas.largest(spans.mean(axis=1), top) if spans[k].any()]
    labels = canvas.shortened([names[k] for k in chosen[:_LINES]])

    ax = canvas.axes(ax, 5.5 + 0.07 * max(map(len, labels), default=0), 4)
    spans[spans == 0] = np.nan
    named = [ax.plot(sizes, spans[k], "o-", markersize=3, zorder=3)[0] for k in chosen[:_LINES]]
    if rest := chosen[_LINES:]:
        named += ax.plot(sizes, spans[rest].T, color="#cccccc", linewidth=0.7)[:1]
        labels.append(f"{len(rest):,} more")
    if named:
        ax.set(xscale="log", yscale="log")
        if len(sizes) <= 8:
            ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
            ax.set_xticks([], minor=True)
        # Labels go in afterwards, since a legend drops those that begin with an underscore.
        legend = ax.legend(named, "-" * len(named), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=canvas.literal(label), usetex=False, fontsize="small")
    ax.set(xlabel="rows in the sample", ylabel="width of the interval")
    ax.spines[["right", "top"]].set_visible(False)
    canvas.set_title(ax, _growth_title([results[size] for size in sizes]), len(chosen), len(names))
    return ax


def _growth_title(results: list[Intervals]) -> str:
    """It names the first and the last region, and all outputs and games."""
    outputs, games = (
        " or ".join(dict.fromkeys(getattr(r.about, n) for r in results)) for n in ("output", "game")
    )
    regions = " to ".join(dict.fromkeys(result.about.region or "" for result in (results[0], results[-1])))
    doubts = [result.unsettled for result in results if result.unsettled]
    unknown = f"At {len(doubts)} of {len(results)} sizes, some exact ranges are unknown and may be narrower"
    unsettled = Unsettled.of(unknown, (cause for doubt in doubts for cause in doubt.causes))
    about = About(outputs, games, regions, index=results[0].about.index)
    subject = "Intervals" if about.index else "SHAP intervals"
    return f"{unsettled or ''} {subject} as the sample grows ({about})".strip()
