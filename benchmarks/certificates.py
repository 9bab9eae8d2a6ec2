"""The size of certificates, and the times to make and to check them."""

import tempfile
from functools import partial
from pathlib import Path

import exactshap as es
import reductions
from benchmarks.binary_models import dataset, fitted
from benchmarks.harness import data, duration, ratio, run_python, table, timed
from benchmarks.intervals import accepted
from benchmarks.vertex_cover import random_case
from exactshap import checker

PLAIN = {"intervals": es.shap_intervals, "ranking": es.ranking, "reaches": es.reaches}


def line(title, case, question, *arguments):
    plain, make = (
        partial(PLAIN[question], *case, *arguments),
        partial(es.certify, *case, question, *arguments),
    )
    make()  # compiles the kernels
    (answering, _), (making, certificate) = timed(plain), timed(make)
    with tempfile.TemporaryDirectory() as folder:
        certificate.write(path := Path(folder, "claim.json"))
        checking, peak, _ = run_python("-I", "-S", checker.__file__, path)
    times = duration(answering), duration(making), ratio(making, answering), duration(checking)
    return [title, f"{len(certificate.text()) / 1000:,.0f} kB", *times, f"{peak:.0f} MB"]


def costs():
    model, entity, product = fitted(60)
    boosted = model, entity, es.Box.around(product, 0.1)
    reweighted = model, entity, es.Reweighting(dataset(60)[0][:1000], 2)
    rows = [
        line("100 trees, ±0.1: all intervals", boosted, "intervals"),
        line("100 trees, ±0.1: the ranking", boosted, "ranking"),
        line("100 trees, 1,000 rows reweighted: all intervals", reweighted, "intervals"),
    ]
    if path := data("circuits/berkeleydb_dsharp.nnf"):
        circuit = es.load(path)
        box = es.Box(dict.fromkeys(circuit.features, (0.45, 0.55)))
        rows.append(line("`berkeleydb`: all 76 intervals", (circuit, accepted(circuit), box), "intervals"))
    for n in (20, 30, 40):
        graph, least = random_case(n)
        case, arguments = (asked := reductions.vertex_cover(graph, least - 1).arguments)[:3], asked[3:]
        rows.append(line(f"No smaller cover, {n} vertices", case, "reaches", *arguments))
    return table(["Claim", "Size", "Plain answer", "Making", "Ratio", "Checking", "Checker's memory"], rows)


FIGURES = [costs]
