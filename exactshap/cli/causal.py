"""The command for causal Shapley values."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any

import click
import numpy as np

import exactshap as es
from exactshap import causal as library
from exactshap._support.files import read_bytes, read_text
from exactshap._support.rationals import as_fraction, to_text
from exactshap._support.report import shown
from exactshap.api.questions import Method
from exactshap.causal.game import CONDITIONINGS, Conditioning, Options
from exactshap.causal.gaussian.model import GaussianModel
from exactshap.causal.inputs import ARROW, read_graph, read_names, read_order
from exactshap.causal.predictors import Compiled
from exactshap.causal.reading import read_model
from exactshap.causal.structural.simulation import holds_numbers
from exactshap.causal.uncertainty.region import Ranges, Uncertainty
from exactshap.circuit import Builder, Categorical, Domain, Numeric
from exactshap.cli import options, plotting, specs
from exactshap.cli.batch import Run
from exactshap.cli.inputs import Inputs
from exactshap.cli.questions import answer
from exactshap.data.names import unnamed
from exactshap.data.rows import Table
from exactshap.data.values import as_floats
from exactshap.errors import ExactShapError, brief
from exactshap.tables import fields

_FLAT_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{(?:"(?:[^"\\]|\\.)*+"|[^"{[])*+')
"""JSON with nothing nested, as coefficients are and a model's file is not."""
_NUMBERS = Numeric(np.zeros(0), missing=True)


@dataclass
class CausalInputs(Inputs):
    """Adds the causal model, whose features are the columns that tables and entities must have."""

    order: str | None = None
    confounded: str | None = None
    dag: str | None = None
    network: str | None = None
    discrete: bool | None = None
    pseudocount: str | None = None
    codes: str | None = None
    assume_gaussian: bool | None = None
    nonlinear: bool | None = None
    copula: bool | None = None
    show_fit: bool | None = None
    conditioning: Conditioning = "causal"
    asymmetric: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network is not None:
            self._refuse("--network", "order", "dag", "confounded", "discrete", "pseudocount", "copula")
        elif self.data is None or (self.order is None and self.dag is None):
            raise ExactShapError("give the causal model: --data with --order or --dag, or a --network file")
        elif self.dag is not None:
            self._refuse("--dag", "order", "confounded", "copula")
        else:
            self._refuse("--order", "discrete")
        if self.dag is None or self.discrete:
            given = "--discrete" if self.discrete else "--order" if self.network is None else "--network"
            self._refuse(given, "nonlinear", "show_fit")
        if self.nonlinear:
            self._refuse("--nonlinear", "assume_gaussian", "box", "radius", "confidence")
        if self.network is None and not self.discrete:
            self._refuse("a Gaussian model: add --discrete", "pseudocount", "codes")

    @cached_property
    def predictor(self) -> Any:
        """The model to explain: a linear model's coefficients, or a circuit."""
        given = None
        if not os.path.exists(self.source):
            given = specs.typed(self.source, "MODEL")
        elif _FLAT_OBJECT.fullmatch(read_bytes(self.source)):
            document = specs.typed(read_text(self.source), "MODEL")
            given = document if all(specs.is_number(str(cell)) for cell in document.values()) else None
        if given and isinstance(given, dict):
            self._refuse("a model given by its coefficients", "features", "output")
            return given
        return Inputs(self.source, self.features, self.output).model

    @cached_property
    def causes(self) -> library.CausalModel:
        causes = self._uncoded()
        if not isinstance(causes, GaussianModel):
            self._refuse("a discrete network", "assume_gaussian")
        elif self.assume_gaussian:
            causes.assume_gaussian = True
        if self.codes is None:
            return causes
        if not isinstance(causes, library.BayesianNetwork):
            raise ExactShapError("--codes numbers the states of a discrete network, but this one is Gaussian")
        codes = specs.typed(specs.text_of(self.codes)[0], "--codes")
        if not isinstance(codes, dict) and self.codes.lower() != "order":
            raise ExactShapError(
                f"--codes takes 'order' or pairs such as no=0,yes=1, not {brief(self.codes)}"
            )
        return causes.coded(codes)

    def region(self) -> Uncertainty:
        return Uncertainty(self.causes, self._intervals(), self.conditioning, self.asymmetric)

    def witness_text(self, witness: library.CausalModel) -> str:
        """The numbers in which a witness differs from the causal model, as --box takes them."""
        before = library.around(self.causes, 0)
        changes = (
            f"{shown('>'.join(key) if isinstance(key, tuple) else f'P({key})')}={to_text(ends[0])}"
            for key, ends in library.around(witness, 0).items()
            if ends != before[key]
        )
        return "; ".join(changes) or "the causal model as it is"

    def _intervals(self) -> Ranges:
        given = [f"--{name}" for name in ("box", "radius", "confidence") if getattr(self, name) is not None]
        if len(given) != 1:
            instead = f", not {' and '.join(given)}" if given else ""
            raise ExactShapError(
                f"say what is uncertain with one of --box, --radius and --confidence{instead}"
            )
        if self.box is not None:  # spaces can separate pairs, so take them out of each P(a = 1 | b = 0)
            box = re.sub(r"P\([^()]*\)", lambda entry: re.sub(r"\s*([|,=])\s*", r"\1", entry[0]), self.box)
            return specs.probabilities(box, "--box")
        if self.radius is not None:
            percent = self.radius.endswith("%")
            radius = as_fraction(self.radius.removesuffix("%"), "the radius") / (100 if percent else 1)
            return library.around(self.causes, radius, relative=percent)
        if self.data is None:
            raise ExactShapError("--confidence needs the table to fit: give it with --data")
        return library.confidence_intervals(self.table(self.data), self.causes, str(self.confidence))

    def _uncoded(self) -> library.CausalModel:
        if self.network is not None:
            return library.load(self.network)
        table = self.table(str(self.data))
        if self.discrete:
            return library.BayesianNetwork.from_data(table, self._edges, pseudocount=self.pseudocount or 0)
        if self.dag is not None:
            return self._linear_scm(table) or self.general_scm
        flags = _flags(self.confounded)
        return library.ChainGraph.from_data(table, self._components, flags, copula=bool(self.copula))

    def _linear_scm(self, table: Table) -> library.LinearSCM | None:
        """The linear fit, unless it would refuse to give these values and the user does not insist on it."""
        if any(given is not None for given in (self.assume_gaussian, self.box, self.radius, self.confidence)):
            return library.LinearSCM.from_data(table, self._edges)
        full = (holds_numbers(c) and not np.isnan(as_floats(c, n)).any() for n, c in table.columns.items())
        if self.nonlinear or not all(full):
            return None
        linear = library.LinearSCM.from_data(table, self._edges)
        predictor = read_model(self.predictor, linear.features)
        try:
            linear.check(predictor, Options(self.conditioning, self.asymmetric))
            if isinstance(predictor, Compiled):
                predictor.check_numeric()
        except ExactShapError:
            return None
        return linear

    @cached_property
    def general_scm(self) -> library.SCM:
        """The fit of any mechanisms to --data. Numbers are categories only if the model reads them so."""
        table, names = self.table(str(self.data)), self.model.features
        coded = [name for name in names if isinstance(self._model_domain(name), Categorical)]
        for name, column in zip(names, table.select(names), strict=True):
            words = [] if name in coded else [v for v in column if isinstance(v, str) and fields.is_word(v)]
            if 0 < len(words) < len(column) / 2:
                raise ExactShapError(f"column {name!r} mixes numbers with text, such as {brief(words[0])}")
        return library.SCM.from_data(table, self._edges, names, categorical=coded)

    @cached_property
    def model(self) -> es.Circuit:
        """A constant model with the causal model's features, for which tables and entities are read."""
        names = self._players()
        builder = Builder(names, [self._domain(name) for name in names])
        return builder.build(builder.zero)

    def _domain(self, name: str) -> Domain:
        """A network's states, or the categories that a graph is fitted to, or else numbers."""
        if self.network is not None and isinstance(self.causes, library.BayesianNetwork):
            return Categorical((*self.causes.states[name], *self.causes.states[name].aliases), unseen=True)
        domain = self._model_domain(name)
        if self.dag is not None and isinstance(domain, Categorical):
            return domain
        if self.discrete or (self.dag is not None and domain is None):
            return Categorical((), unseen=True, missing=True)
        return _NUMBERS

    def _model_domain(self, name: str) -> Domain | None:
        """How the model reads a feature, if it does."""
        model = self.predictor
        if not isinstance(model, es.Circuit):
            return _NUMBERS if name in model else None
        return model.domains[model.features.index(name)] if name in model.features else None

    def _players(self) -> tuple[str, ...]:
        """A network's features, or the model's if it reads them all, or else the order's or the DAG's."""
        if self.network is not None:
            return self.causes.features
        read = self.predictor.features if isinstance(self.predictor, es.Circuit) else tuple(self.predictor)
        listed = read_graph(self._edges)[0] if self.dag is not None else list(chain(*self._components))
        if read == unnamed(len(read)) and not set(read) & set(listed):
            raise ExactShapError(f"the model's {len(read)} inputs have no names: list them with --features")
        names = tuple(dict.fromkeys(read if set(listed) <= set(read) else [*listed, *read]))
        if self.dag is None:
            read_order(listed, names)
        return unnamed(len(names)) if set(names) == set(unnamed(len(names))) else names

    @cached_property
    def _components(self) -> list[list[str]]:
        text = _uncommented(str(self.order))
        if re.match(r'\s*\[\s*[\["]', text):
            return [read_names(part, "a component of --order") for part in specs.typed(text, "--order")]
        parts = re.split(rf"[;|\n]|\]\s*,?\s*\[|{ARROW.pattern}", text)
        return [names for part in parts if (names := _names(part.strip("[] \r\t")))]

    @cached_property
    def _edges(self) -> list[tuple[str, str]]:
        text = _uncommented(str(self.dag))
        if text.lstrip().startswith("["):
            return read_graph(specs.typed(text, "--dag"))[1]
        edges: list[tuple[str, str]] = []
        for path in _names(re.sub(r"[;\n]", ",", text)):
            names = [name.strip() for name in ARROW.split(path)]
            if len(names) < 2 or not all(names):
                raise ExactShapError(f"--dag takes edges such as a>b,b>c, not {brief(path)}")
            edges += pairwise(names)
        return list(dict.fromkeys(edges))


def _uncommented(spec: str) -> str:
    """What an option says, or else its file without the lines that start with # and a space."""
    text, is_file = specs.text_of(spec)
    return re.sub(r"(?m)^\s*# .*", "", text) if is_file else text


def _names(text: str) -> list[str]:
    return list(filter(None, specs.items(text) or []))


def _flags(text: str | None) -> bool | list[bool] | None:
    if text is None:
        return None
    flags = [click.BOOL(word) for word in _names(text.strip("[] ").replace(";", ","))]
    return flags[0] if len(flags) == 1 else flags


@click.command()
@options.model_options
@options.entity_options
@options.table_options
@click.option("--order", metavar="SPEC", help="Components, causes first, to fit to --data: 'a; b,c; d'.")
@click.option("--confounded", metavar="FLAGS", help="yes or no for each component, or once for all.")
@click.option("--copula", is_flag=True, default=None, help="Keep each column's own distribution in that fit.")
@click.option("--dag", metavar="SPEC", help="The edges of a causal graph to fit to --data: 'a>b,b>c'.")
@click.option("--nonlinear", is_flag=True, default=None, help="Fit any mechanisms, even if lines would do.")
@click.option("--show-fit", is_flag=True, default=None, help="Score the fit to --dag on held-out rows.")
@click.option("--network", metavar="FILE", help="A saved causal model, in place of a fitted one.")
@click.option("--discrete", is_flag=True, default=None, help="Fit a discrete network to --dag instead.")
@click.option("--pseudocount", metavar="N", help="Added to every count in that fit.")
@click.option("--codes", metavar="SPEC", help="Numbers for a network's states: no=0,yes=1, or 'order'.")
@click.option("--assume-gaussian", is_flag=True, default=None, help="Treat even a 0/1 column as Gaussian.")
@click.option("--conditioning", type=click.Choice(CONDITIONINGS, case_sensitive=False), default="causal")
@click.option("--asymmetric", is_flag=True, help="Average only over orders in which causes come first.")
@click.option("--split", is_flag=True, help="Show the direct and indirect parts, even if that is costly.")
@click.option("--exact", is_flag=True, help="Compute in rationals.")
@click.option("--samples", type=int, metavar="N", help="Draws for each coalition, without a closed form.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the draws.")
@click.argument("words", nargs=-1, metavar="[QUESTION]")
@click.option("--box", "-b", metavar="SPEC", help="'a>b=0.2:0.5' or 'P(wet=yes|rain=no)=0.1:0.2', or a file.")
@click.option("--radius", metavar="R", help="Every edge weight or binary entry ± R, or ± 10% of its size.")
@click.option("--confidence", metavar="C", help="The intervals that fitting the graph to --data gives.")
@options.search_options
@options.batch_options
@options.json_option
@plotting.option
def causal(
    words: tuple[str, ...],
    method: Method,
    split: bool,
    exact: bool,
    samples: int | None,
    seed: int,
    **given: Any,
) -> None:
    """Causal Shapley values, with their direct and indirect parts.

    MODEL is a model's file, or a linear model's coefficients, such as a=2,b=-0.5.

    With --box, --radius or --confidence, QUESTION is `intervals [FEATURE]...` (the default),
    `rank [magnitude]`, `reaches FEATURE THRESHOLD`, `ambiguous FEATURE`, `irrelevant FEATURE` or
    `dominates A B`.
    """
    run = Run.taken_from(given)
    inputs = CausalInputs(**given)
    if inputs.show_fit and (report := inputs.general_scm.report) is not None:
        click.echo(report.text() + "\n", err=True)
    if words or (inputs.box, inputs.radius, inputs.confidence) != (None,) * 3:
        if split or samples is not None:
            raise ExactShapError("--split and --samples are for one causal model, not for intervals on it")
        return answer(inputs, run, words, method)
    if (run.time_limit, method) != (None, "auto"):
        raise ExactShapError("--method and --time-limit need --box, --radius or --confidence")
    settings = (inputs.causes, inputs.conditioning, inputs.asymmetric, exact, samples, seed)
    run.explain(partial(_explain, inputs.predictor, settings, split), inputs)


def _explain(model: Any, settings: tuple[Any, ...], split: bool, rows: Any, n_jobs: int | None) -> Any:
    result = library.shap_values(model, rows, *settings, n_jobs=n_jobs)
    return result.with_parts() if split else result
