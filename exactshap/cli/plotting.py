"""The --plot option."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import exactshap as es
from exactshap._support.report import Report
from exactshap.cli import options
from exactshap.errors import ExactShapError


def _check_destination(path: str) -> None:
    from exactshap.plots.canvas import check_destination  # only now, since plots import most of the package

    check_destination(path)


option = options.output_file("--plot", "Also draw the result, to a .png, .svg or .pdf.", _check_destination)


def refuse(path: str | None, reason: str) -> None:
    if path is not None:
        raise ExactShapError(f"--plot {reason}")


def draw_result(path: str, result: Report) -> None:
    """Draw the plot that suits a result."""
    plot: Callable[..., Any]
    if not isinstance(result, es.Explanation):
        plots: dict[type, Callable[..., Any]] = {
            es.Intervals: es.plots.intervals,
            es.Interactions: es.plots.interactions,
            es.Ranking: es.plots.ranking,
            es.Importance: es.plots.importance,
            es.TopFeatures: es.plots.top_features,
        }
        plot = plots[type(result)]
    elif result.values.size > len(result.features):
        plot = es.plots.sina
    else:
        plot = es.plots.parts if hasattr(result, "split") else es.plots.bars
    draw(path, plot, result)


def draw(path: str, plot: Callable[..., Any], *arguments: Any, **settings: Any) -> None:
    """Draw to a file, with no need of a display."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    ax = plot(*arguments, **settings)
    es.plots.save(ax, path)
    pyplot.close(ax.figure)
