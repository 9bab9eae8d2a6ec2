"""The XOR example of Heskes et al.: asymmetric values jump when a causal link of zero strength is drawn.

x1 is a fair bit, and x2 copies it with probability (1 + strength)/2. The values come out as formulas in the
strength, which are then plotted. It needs the `plot` extra. Usage: python xor_link.py [PICTURE]
"""

import sys

import numpy as np
import sympy
from matplotlib.figure import Figure

import exactshap as es
from exactshap import causal

STRENGTH = sympy.Symbol("strength")
XOR, ENTITY = es.from_formula("x1 ^ x2"), {"x1": 1, "x2": 0}
FAIR = {"table": "1/2"}
LINKED = causal.BayesianNetwork(
    {"x1": FAIR, "x2": {"parents": ["x1"], "table": {0: (1 - STRENGTH) / 2, 1: (1 + STRENGTH) / 2}}}
)
UNLINKED = causal.BayesianNetwork({"x1": FAIR, "x2": FAIR})


def main(picture="xor_link.png"):
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    strengths = np.linspace(-1, 1, 41)
    for ax, asymmetric in zip(figure.subplots(1, 2, sharey=True), (False, True), strict=True):
        linked, unlinked = (
            causal.shap_values(XOR, ENTITY, network, asymmetric=asymmetric, exact=True)
            for network in (LINKED, UNLINKED)
        )
        for name, formula in zip(linked.features, linked.values, strict=True):
            print(f"{linked.variant}, {name}: {formula} with the link, {unlinked[name]} without it")
            ax.plot(strengths, [float(formula.subs(STRENGTH, s)) for s in strengths], label=name)
        ax.plot([0, 0], unlinked.values.astype(float), "ko", label="either, with no link")
        ax.set(title=linked.variant.capitalize(), xlabel="strength of the link x1 → x2")
        ax.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Shapley value")
    figure.axes[0].legend()
    figure.suptitle("x1 XOR x2, explained at x1 = 1, x2 = 0")
    figure.savefig(picture, dpi=120)
    print(f"Wrote {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
