"""Every public function and command at three sizes, and two workers against one."""

import contextlib
import gc
import subprocess
import tempfile
from functools import cache, partial

import numpy as np
from joblib.externals.loky import get_reusable_executor

import exactshap as es
import reductions
from benchmarks import survey_inputs as inputs
from benchmarks.harness import apart, duration, ratio, run_python, table, timed
from exactshap import causal, plots, tables

LIMIT = 10
REFUSED = es.LimitError
BATCHES = (100, 300)
PACKAGES = {"es": es, "causal": causal, "plots": plots, "tables": tables, "reductions": reductions}

# A call is Python, in which its input's variables are in scope. The text is both what runs and what is shown.
CALLS = {
    inputs.boosted: [
        "es.load(fitted)",
        "es.load(path)",
        "es.to_document(model)",
        "es.shap_values(model, rows, product)",
        "es.shap_values(model, entity, product, exact=True)",
        "es.shap_values(model, rows[:100], product, index='lime')",
        "es.shap_interactions(model, rows[:100], product)",
        "es.shap_interactions(model, entity, product, exact=True)",
        "es.shap_moments(model, entity, es.Prior.from_data(rows))",
        "es.Drift(rows, later)",
        "es.shap_intervals(model, entity, drift, features=[es.interaction('count0', 'count1')])",
        "es.is_ambiguous(model, entity, drift, es.difference('count0', 'count1'))",
        "es.shap_intervals(model, entity, drift)",
        "es.shap_intervals(model, entity, drift).to_json()",
        "es.shap_intervals(model, entity, band, features=['count0'], time_limit=0)",
        "es.is_ambiguous(model, entity, drift, 'count0')",
        "es.ranking(model, entity, drift)",
        "es.shap_intervals(model, entity, es.Population(rows))",
        "es.ranking(model, entity, es.Reweighting(rows, share=0.05))",
        "es.ranking(model, entity, es.Mixture({'now': rows, 'later': later}))",
        "es.top_features(model, rows[:20], es.Population(rows), 4)",
        "es.importance(model, rows[:20], es.Reweighting(rows, 2))",
    ],
    inputs.classifiers: [
        "es.load(pipeline)",
        "es.load(catboost)",
        "es.load(pipeline, groups=groups)",
        "es.shap_values(grouped, rows[:100], es.Product.from_data(rows))",
        "es.shap_values(model, rows[:100], es.Background(rows[:100])).stderr",
        "es.shap_values(model, rows[:100], es.Background(rows[:100]), scale='response')",
    ],
    inputs.binary: [
        "es.shap_values(model, rows, product)",
        "es.shap_values(model, rows, product, index=es.indices.Banzhaf(0.3))",
        "es.shap_values(model, rows, product, index=es.indices.Lime(0.9))",
        "es.shap_values(model, entity, product, exact=True, index='lime')",
        "es.shap_intervals(model, entity, box)",
        "es.shap_intervals(model, entity, box, index=es.indices.Beta(4, 1))",
        "es.shap_intervals(model, entity, box, index='lime')",
        "es.shap_moments(model, entity, es.Prior(dict.fromkeys(product, (20, 30))))",
    ],
    inputs.voters: [
        "es.from_formula(text)",
        "es.shap_values(model, entity, product, exact=True)",
        "es.shap_values(model, entity, product, index=es.indices.Resp())",
        "es.shap_values(model, entity, tied)",
    ],
    inputs.forest: [
        "es.load(fitted)",
        "es.shap_values(model, rows[:100], es.Background(rows[:100]))",
        "es.shap_intervals(model, entity, drift, features=['count0'])",
        "es.dominates(model, entity, drift, 'count0', 'count1')",
    ],
    inputs.mixed: [
        "tables.read_table(numbers)",
        "tables.read_table(csv, model)",
        "tables.read_table(parquet)",
        "model.predict(rows)",
        "es.Product.from_data(rows)",
        "es.Band.from_data(rows)",
        "es.Prior.from_data(rows)",
        "es.Product.from_dict(es.Product.from_data(rows).to_dict())",
        "es.Background.from_dict(es.Background(rows).to_dict(), rows)",
        "es.shap_values(model, rows, trees.product)",
        "es.shap_values(model, rows[:1], es.Background(rows))",
        "scores.to_json()",
        "plots.sina(scores)",
    ],
    inputs.sparse: [
        "es.Box.from_data(rows)",
        "es.Box.around(es.Product(dict(product)), 0.02)",
        "es.Box(dict(box))",
        "es.shap_interactions(model, entity, product)",
        "es.shap_moments(model, entity, es.Prior.from_data(rows))",
        "es.shap_intervals(model, entity, box)",
        "es.reaches(model, entity, box, a, scores[a] * 1.01)",
        "es.is_irrelevant(model, entity, box, a)",
        "es.ranking(model, entity, box)",
        "es.stability_radius(model, entity, product, a, b)",
        "plots.surface(model, entity, a, box)",
        "plots.save(plots.bars(scores), 'bars.png')",
    ],
    inputs.results: [
        "intervals.to_json()",
        "ranking.to_json()",
        "plots.intervals(intervals)",
        "plots.ranking(ranking)",
        "plots.widths({100: intervals, 1000: intervals})",
    ],
    inputs.summaries: [
        "plots.interactions(interactions)",
        "plots.top_features(top)",
        "plots.importance(importance)",
        "moments.to_json()",
    ],
    inputs.cnf: [
        "es.load(path)",
        "es.from_formula(text)",
        "es.shap_values(model, entity, product, exact=True)",
        "es.shap_values(model, entity, product, index='resp')",
        "es.shap_intervals(model, entity, box, features=['x2'])",
        "es.stability_radius(model, entity, product, 'x2', 'x3')",
    ],
    inputs.typed: [
        "es.from_tree(tree)",
        "es.shap_polynomial(model, entity, 'f0')",
        "es.shap_polynomial(model, entity, 'f0', index='lime')",
        "es.shap_polynomial(model, entity, es.interaction('f0', 'f1'))",
        "es.factored(polynomial)",
        "es.to_latex(polynomial)",
        "es.encode(model, entity, box, 'ambiguous', 'f0').text('opb')",
        "es.encode(model, entity, box, 'ambiguous', 'f0').text('smt2')",
    ],
    inputs.certified: [
        "es.certify(model, entity, box, 'intervals')",
        "certificate.check()",
    ],
    inputs.listed: [
        "es.from_truth_table(names, accepted)",
        "(built := es.Builder(names)).build(built.sum([built.literal(k % 24) for k in range(count)]))",
        "es.shapley_values(players, lambda coalition: sum(coalition) ** 2)",
    ],
    inputs.nothing: ["es.compile_ahead()"],
    inputs.linear: [
        "causal.LinearSCM.from_data(rows, list(scm.edges))",
        "causal.LinearSCM(scm.edges)",
        "causal.LinearSCM.from_intercepts(scm.edges, intercepts=1)",
        "causal.ChainGraph(scm.features, 0, scm.covariance, [scm.features], True)",
        "causal.ChainGraph.from_data(rows, [list(rows)[:2], list(rows)[2:]], True)",
        "causal.ChainGraph.from_data(rows, [list(rows)[:2], list(rows)[2:]], True, copula=True)",
        "causal.shap_values(model, rows, scm)",
        "causal.shap_values(lambda x: np.tanh(x).sum(axis=1), entity, scm, rng=0)",
        "causal.worth(model, rows, scm, ['n1'])",
        "causal.contributions(model, rows, scm, list(scm.features))",
        "causal.confidence_intervals(rows, scm)",
        "causal.shap_intervals(model, entity, scm, doubt, features=['n1'])",
        "causal.is_ambiguous(model, entity, scm, doubt, 'n1')",
        "causal.ranking(model, entity, scm, doubt)",
        "plots.parts(scores)",
    ],
    inputs.structural: [
        "causal.SCM({name: causal.Mechanism(own, noisy) for name, own in parents.items()})",
        "causal.SCM.from_data(rows, edges, rng=0)",
        "causal.shap_values(model, rows.iloc[0], scm, rng=0)",
        "causal.shap_values(model, rows.iloc[0], scm, asymmetric=True, rng=0)",
    ],
    inputs.network: [
        "causal.load(path)",
        "causal.BayesianNetwork(nodes)",
        "causal.BayesianNetwork.from_data(rows, scm.edges)",
        "causal.shap_values(model, rows[:100], scm)",
        "causal.shap_values(model, entity, scm, asymmetric=True)",
        "causal.around(scm, 0.01)",
        "causal.reaches(model, entity, scm, doubt, 'n1', 0)",
        "causal.is_irrelevant(model, entity, scm, doubt, 'n1')",
        "causal.dominates(model, entity, scm, doubt, 'n1', 'n2')",
    ],
    inputs.graphs: [
        "reductions.planted_graph(count, rng=0)",
        "reductions.random_graph(count, rng=0)",
        "reductions.regular_graph(count, rng=0)",
        "reductions.read_graph(edges)",
        "reductions.read_cover(solution)",
        "reductions.least_cover(graph)",
        "reductions.vertex_cover(graph, len(cover)).solve()",
        "reductions.save_suite([('one', instance)], 'suite', overwrite=True)",
        "reductions.load(path)",
    ],
}

COMMANDS = {
    inputs.nothing: ["compile"],
    inputs.cnf: ["info {path}"],
    inputs.typed: ["polynomial {path} f0 --entity {bits}"],
    inputs.certified: [
        "certify {path} ranking --entity {bits} --box {ranges} --to made.json",
        "check {claim}",
    ],
    inputs.mixed: [
        "values {trees.path} --rows {csv} --data {csv} --independent",
        "values {trees.path} --rows {csv} --data {csv} --independent --json",
    ],
    inputs.boosted: [
        "interactions {path} --row 0 --data {data}",
        "intervals {path} --row 0 --data {data} --drift {drifted}",
        "intervals {path} --row 0 --data {data} --drift {drifted} --independent",
        "top {path} --row 0 --data {data} -k 4 --csv top.csv",
        "importance {path} --row 0 --data {data} --factor 2",
    ],
    inputs.sparse: [
        "decide {path} ambiguous {a} --row 0 --data {data} --independent",
        "rank {path} --row 0 --data {data} --radius 0.02",
        "moments {path} --row 0 --data {data}",
        "stability {path} {a} {b} --row 0 --data {data}",
    ],
    inputs.linear: ["causal n1=1,n4=2 --network {path} --rows {data}"],
    inputs.graphs: ["generate {edges} --cover {solution} -o made.json --overwrite", "encode {path}"],
}


@cache
def _folder():
    """Where the inputs' files are. It lasts as long as they are cached, which is until the process ends."""
    return tempfile.TemporaryDirectory()


def _scratch():
    return contextlib.chdir(_folder().name)


def _survey(entries, measure):
    """A row for each entry, under a row that names its input and the sizes."""
    lines = []
    with _scratch():
        for given, texts in entries.items():
            lines.append([f"**{given.unit}**", *(f"**{size:,}**" for size in given.sizes)])
            lines += [[f"`{text}`", *map(_cell, measure(text, given))] for text in texts]
    return table(["", "Small", "Usual", "Ten times usual"], [[*line, "", ""][:4] for line in lines])


def _cell(measured):
    if not measured:
        return f"over {LIMIT} s"
    seconds, megabytes, note = measured
    return (
        f"refused in {duration(seconds)}" if note is REFUSED else f"{duration(seconds)}, {megabytes:,.0f} MB"
    )


def _evaluate(code, scope):
    try:
        return eval(code, scope)
    except es.LimitError:
        return REFUSED


def _call(text, given):
    code, scope = compile(text, text, "eval"), PACKAGES | {"np": np}
    calls = [partial(_evaluate, code, scope | vars(given(size))) for size in given.sizes]
    calls[0]()  # loads the code that the forks then share
    gc.freeze()  # or else a fork's collector goes through every input so far, and copies its pages
    return [apart(call, LIMIT, keep=lambda result: REFUSED if result is REFUSED else None) for call in calls]


def _command(text, given):
    commands = [["-m", "exactshap", *text.format(**vars(given(size))).split()] for size in given.sizes]
    run_python(*commands[0])  # compiles any kernel that is not yet on disk
    for command in commands:
        try:
            yield run_python(*command, timeout=LIMIT)
        except subprocess.TimeoutExpired:
            yield None


def functions():
    return _survey(CALLS, _call)


def commands():
    return _survey(COMMANDS, _command)


def workers():
    with _scratch():
        given = inputs.boosted(100)
    ask = partial(es.shap_intervals, given.model, region=given.drift)
    ask(given.entity)
    lines = []
    for count in BATCHES:
        get_reusable_executor().shutdown()
        (one, alone), (two, shared) = (timed(partial(ask, given.rows[:count], n_jobs=n), 1) for n in (1, 2))
        assert alone.table() == shared.table()
        lines.append([count, duration(one), duration(two), ratio(one, two)])
    return table(["Rows", "One worker", "Two workers", "Ratio"], lines)


FIGURES = [functions, commands, workers]
