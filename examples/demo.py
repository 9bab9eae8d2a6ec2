"""The polynomial of Cifuentes et al.'s example, then the SHAP intervals of a model of breast-cancer data.

Given a file's name, it also plots the largest intervals to it, which needs the `plot` extra.
"""

import sys

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import GradientBoostingClassifier

import exactshap as es


def main(picture=None):
    model = es.from_formula("~(x & y | x & z | y & z)")
    score = es.shap_polynomial(model, {"x": 0, "y": 0, "z": 0}, "z")
    print("A classifier accepts when at most one of x, y and z is 1. At the entity 000,")
    print(f"Shap(z) = {es.factored(score)}\n")

    measurements, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    rows = (measurements > measurements.median()).astype(int)
    model = GradientBoostingClassifier(max_depth=4, random_state=0).fit(rows, benign)
    print("Each of 30 measurements is above its median or not. For the first patient, over all the")
    print(f"distributions that {len(rows)} rows allow at 95% confidence:")
    intervals = es.shap_intervals(model, rows.iloc[0], es.Box.from_data(rows))
    print(intervals)
    if picture:
        es.plots.save(es.plots.intervals(intervals, top=12), picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:2])
