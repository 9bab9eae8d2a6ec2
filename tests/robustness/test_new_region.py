"""A kind of region that the package has never seen gets every question."""

from dataclasses import dataclass
from fractions import Fraction as F

import exactshap as es
from exactshap._support.about import About
from exactshap.objective.family import ScoreFamily
from exactshap.robustness.problem import Problem
from exactshap.solvers.protocol import Finding, Maximum


@dataclass(frozen=True)
class Line:
    start: F
    end: F

    def value(self, point):
        return self.start + point[0] * (self.end - self.start)

    def __neg__(self):
        return Line(-self.start, -self.end)


class Ends:
    def maximize(self, line, deadline):
        point = max([(0,), (1,)], key=line.value)
        return Maximum(point, line.value(point), line.value(point))

    def find(self, line, goal, deadline):
        best = self.maximize(line, deadline)
        return Finding(True, best.point) if goal.met_by(best.value) else Finding(False)


class Lines(ScoreFamily):
    origin, exact_seconds = (0,), 0.0

    def __init__(self, names, ends):
        self.names, self.lines = names, [Line(*pair) for pair in zip(*ends, strict=True)]

    def objective(self, signs):
        return Line(*(sum(s * self.lines[i].value((z,)) for i, s in signs.items()) for z in (0, 1)))

    def scores(self, point):
        return [line.value(point) for line in self.lines]

    def witness(self, point):
        return {"share of the second row": point[0]}

    def rough_bounds(self):
        return [(F(-9), F(9))] * len(self.names)


class TwoRows(es.Region):
    """Every mixture of two background rows."""

    def __init__(self, *rows):
        self.backgrounds = [es.Background([row]) for row in rows]

    def prepare(self, model, method):
        def pose(entity, deadline):
            ends = [es.shap_values(model, entity, each, exact=True).values for each in self.backgrounds]
            return Problem(Lines(model.features, ends), Ends(), About("value", "whole rows", "two rows"))

        return pose


def test_all_six_questions():
    """The model is x + 2y + z/2, so a score is the coefficient times the entity's value less the row's."""
    builder = es.Builder(["x", "y", "z"])
    model = builder.build(builder.sum([builder.literal(j) for j in range(3)], [1, 2, F(1, 2)]))
    case = model, [1, 0, 1], TwoRows([0, 1, 0], [1, 0, 0])
    intervals = es.shap_intervals(*case)
    assert {name: (each.low, each.high) for name, each in intervals.items()} == {
        "x": (0, 1),
        "y": (-2, 0),
        "z": (F(1, 2), F(1, 2)),
    }
    assert intervals.tight and "whole rows, two rows" in intervals.title()
    assert intervals.to_dict()["intervals"]["y"]["argmax"] == {"share of the second row": 1}
    assert es.reaches(*case, "x", 1) and not es.reaches(*case, "z", 1)
    assert not es.is_ambiguous(*case, "x")
    assert es.is_irrelevant(*case, "y").witnesses == ({"share of the second row": 1},)
    assert es.dominates(*case, "x", "y") and es.dominates(*case, "x", "z").scores == (F(-1, 2),)
    assert es.ranking(*case).swaps == [("x", "z")]
    assert es.ranking(model, [[1, 0, 1], [0, 1, 0]], case[2])[1].ranks["z"] == (1, 2)
