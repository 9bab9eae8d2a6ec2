"""The experiment of Cifuentes et al.: SHAP intervals and rankings on California Housing as the sample grows.

Their slides do not give the set-up, so this one is ours. A feature is 1 above its mean. The classifier is a
decision tree of depth 6 for whether a district's value is above the median. Each sample extends the one
before, and its region is the box that holds all 8 probabilities at 95% confidence.
It needs the `sklearn` and `plot` extras.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import public_data
from matplotlib import pyplot as plt
from sklearn.tree import DecisionTreeClassifier

import exactshap as es

SIZES = [10, 30, 100, 300, 1000, 3000]


def experiment(features, value, row=0):
    """The intervals and the ranking of one district, each by the size of the sample."""
    if not 0 <= row < len(features):
        raise es.ExactShapError(f"the table has {len(features)} rows, from 0, and no row {row}")
    rows = (features > features.mean()).astype(int)
    tree = DecisionTreeClassifier(max_depth=6, random_state=0).fit(rows, value > value.median())
    # The slides explain a Boolean decision, where the tree itself would be explained by its probability.
    entities = pd.DataFrame(product((0, 1), repeat=rows.shape[1]), columns=rows.columns)
    model = es.from_truth_table(list(rows.columns), entities[tree.predict(entities)])
    shuffled = rows.iloc[np.random.default_rng(0).permutation(len(rows))]
    sizes = [*(size for size in SIZES if size < len(rows)), len(rows)]
    boxes = {size: es.Box.from_data(shuffled[:size]) for size in sizes}
    return (
        {size: es.shap_intervals(model, rows.iloc[row], box) for size, box in boxes.items()},
        {size: es.ranking(model, rows.iloc[row], box) for size, box in boxes.items()},
    )


def summary(intervals, rankings):
    rows = {
        size: {
            "mean width": np.mean([float(i.high - i.low) for i in found.values()]),
            "ambiguous features": sum(i.sign == "±" for i in found.values()),
            "pairs that can swap": len(rankings[size].swaps),
            "certainly first": ", ".join(rankings[size].top(1)) or "none",
        }
        for size, found in intervals.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(columns="sample")


def figure(intervals, rankings):
    """Intervals above their Hasse diagrams, for a small sample, a middling one and all the rows."""
    sizes = list(intervals)
    shown = [sizes[min(1, len(sizes) - 1)], sizes[len(sizes) // 2], sizes[-1]]
    fig, (upper, lower) = plt.subplots(2, 3, figsize=(16, 8.5), height_ratios=[2, 3], layout="constrained")
    for size, above, below in zip(shown, upper, lower, strict=True):
        above.sharex(upper[0])
        es.plots.intervals(intervals[size], ax=above).set_title(f"{size:,} rows")
        es.plots.ranking(rankings[size], ax=below).set_title(f"{len(rankings[size].swaps)} pairs can swap")
    return fig


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="?", help="a table with scikit-learn's columns; downloaded if not given"
    )
    parser.add_argument("--row", type=int, default=0, help="the district to explain")
    parser.add_argument("--out", type=Path, default=Path("figures"), help="the folder for the figures")
    options = parser.parse_args(arguments)

    intervals, rankings = experiment(*public_data.housing(options.data), options.row)
    print(summary(intervals, rankings).to_string(float_format="%.4f"))
    options.out.mkdir(parents=True, exist_ok=True)
    es.plots.save(figure(intervals, rankings), options.out / "housing-intervals.png", dpi=100)
    es.plots.save(es.plots.widths(intervals), options.out / "housing-widths.png", dpi=100)
    print(f"The figures are in {options.out}.")


if __name__ == "__main__":
    public_data.run(main)
