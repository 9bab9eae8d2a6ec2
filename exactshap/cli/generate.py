"""The command that writes hard instances."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from exactshap._support.files import declare_output
from exactshap._support.report import Report
from exactshap.api.decisions import DECISIONS
from exactshap.api.export import FORMATS, Format
from exactshap.cli import options
from exactshap.cli.output import emit
from exactshap.errors import ExactShapError, brief, listing

if TYPE_CHECKING:
    import networkx as nx

    from reductions import Instance

# The options of each source of graphs, beside those that all families take.
DIALS = {"planted": ("cover_size", "hardness"), "random": ("density",), "regular": ("degree",)}
FILE_OPTIONS = ("complement", "header", "cover")
ALWAYS_SOLVED = 60  # vertices, up to which the minimum cover takes moments


def _list_option(*names: str, each: click.ParamType, metavar: str, help: str) -> options.Decorator:
    """An option for values with commas between them. It may also be repeated."""

    def split(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> list[Any] | None:
        items = (each.convert(item.strip(), param, ctx) for text in texts for item in text.split(","))
        return list(dict.fromkeys(items)) or None

    return click.option(*names, multiple=True, callback=split, metavar=metavar, help=help)


@dataclass(frozen=True, repr=False)
class Written(Report):
    folder: Path
    entries: list[dict[str, Any]]

    def title(self) -> str:
        count = len(self.entries)
        return f"Wrote {count} instance{'s' * (count != 1)} in the folder {self.folder}"

    def table(self) -> dict[str, Any]:
        columns = {key: [entry[key] for entry in self.entries] for key in self.entries[0]}
        files = ([first, *(Path(file).suffix for file in rest)] for first, *rest in columns["files"])
        expected = ["unknown" if answer is None else answer for answer in columns["expected"]]
        return columns | {"files": list(map(" ".join, files)), "expected": expected}

    def fields(self) -> dict[str, Any]:
        return {"folder": self.folder, "instances": self.entries}


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="GRAPH...")
@click.option("--out", "-o", required=True, metavar="PATH", help="NAME.json for one instance, or a folder.")
@_list_option(
    "-k",
    "sizes",
    each=click.IntRange(0),
    metavar="K,…",
    help="[default: the minimum cover; in a suite, also 1 less]",
)
@_list_option(
    "--problem",
    "problems",
    each=click.Choice([*DECISIONS, "all", "maximize"], case_sensitive=False),
    metavar="P,…",
    help="reaches (the default), ambiguous, irrelevant, dominates, all four, or maximize.",
)
@_list_option(
    "--format",
    "formats",
    each=click.Choice(FORMATS, case_sensitive=False),
    metavar="F,…",
    help=f"Solver files to write as well: {', '.join(FORMATS)}.",
)
@_list_option(
    "--vertices", "-n", each=click.IntRange(0), metavar="N,…", help="The sizes of a family's graphs."
)
@click.option("--seed", type=click.IntRange(0), metavar="S", help="The first graph's seed.  [default: 0]")
@click.option(
    "--count", type=click.IntRange(1), metavar="C", help="Graphs of each size, from seeds S, S+1, …"
)
@click.option("--hardness", metavar="H", help="planted: from 0, easy, to 1, hard.  [default: 1]")
@click.option("--cover-size", type=int, metavar="T", help="planted: the size of the minimum cover.")
@click.option("--density", metavar="P", help="random: the probability of each edge.  [default: 0.2]")
@click.option("--degree", type=int, metavar="D", help="regular: each vertex's degree.  [default: 3]")
@click.option("--complement", is_flag=True, default=None, help="Take a file's complement, as for cliques.")
@click.option("--header/--no-header", default=None, help="Whether an edge list has one, if that is unclear.")
@click.option("--cover", metavar="FILE", help="A known cover of the file's graph, such as a PACE solution.")
@click.option(
    "--solve", is_flag=True, help="Find the minimum cover of a large graph, for the expected answer."
)
@click.option(
    "--time-limit", type=float, default=60, metavar="SECONDS", help="For that search.  [default: 60]"
)
@click.option("--overwrite", is_flag=True, help="Replace files that exist and differ.")
@options.json_option
def generate(
    sources: Sequence[str],
    out: str,
    formats: list[Format] | None,
    overwrite: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Write hard instances from vertex cover, which `decide` runs as they are.

    GRAPH is a DIMACS, PACE or edge-list file, or a family: planted, random or regular. The same arguments
    give the same bytes.
    """
    import reductions

    declare_output(path := Path(out))
    single, maximize = path.suffix == ".json", "maximize" in (given["problems"] or ())
    if maximize:
        if given["sizes"] or len(given["problems"]) > 1:
            raise ExactShapError("--problem maximize goes with neither -k nor another problem")
        formats = formats or ["wcnf"]
    instances = _instances(_graphs(sources, given), single, given)
    if single:
        _, instance = next(instances)
        if next(instances, None):
            raise ExactShapError("--out NAME.json takes one instance: for several, give a folder")
        instances = iter([(path.stem, instance)])
    elif path.suffix.lower()[1:] in ("json", *FORMATS):
        raise ExactShapError(f"--out is NAME.json or a folder, not {brief(out)}; --format adds solver files")
    folder = path.parent if single else path
    entries = reductions.save_suite(
        instances, folder, formats=formats or (), maximize=maximize, index=not single, overwrite=overwrite
    )
    emit(Written(folder, entries), as_json)


def _graphs(sources: Sequence[str], given: dict[str, Any]) -> Iterator[tuple[str, nx.Graph]]:
    """Each graph, with a name for its files."""
    import reductions

    taken = {source: DIALS.get(source.lower(), FILE_OPTIONS) for source in sources}
    shared = ("vertices", "seed", "count")
    used = {name for own in taken.values() for name in (*own, *(() if own is FILE_OPTIONS else shared))}
    for name in (*shared, *FILE_OPTIONS, *(dial for dials in DIALS.values() for dial in dials)):
        if given[name] is not None and name not in used:
            raise ExactShapError(f"--{name.replace('_', '-')} does not go with {listing(sources)}")
    for source, own in taken.items():
        if own is FILE_OPTIONS:
            if not Path(source).exists():
                raise ExactShapError(f"{brief(source)} is neither a file nor one of {listing(DIALS)}")
            complement = bool(given["complement"])
            graph = reductions.read_graph(source, complement=complement, header=given["header"])
            yield Path(source).stem + "-complement" * complement, graph
        elif given["vertices"] is None:
            raise ExactShapError(f"give the number of vertices for {source} graphs, as in -n 30")
        else:
            family, first = source.lower(), given["seed"] or 0
            dials = {name: given[name] for name in own if given[name] is not None}
            for n in given["vertices"]:
                for seed in range(first, first + (given["count"] or 1)):
                    yield f"{family}-n{n}-s{seed}", reductions.FAMILIES[family](n, rng=seed, **dials)


def _instances(
    graphs: Iterator[tuple[str, nx.Graph]], single: bool, given: dict[str, Any]
) -> Iterator[tuple[str, Instance]]:
    import reductions

    sizes, problems = given["sizes"], given["problems"] or ["reaches"]
    listed = None if given["cover"] is None else reductions.read_cover(given["cover"])
    for name, graph in graphs:
        # Where some of a graph's names are text, all are, though those in its cover may look like numbers.
        cover = listed and {str(v) if str(v) in graph else v for v in listed}
        known = reductions.vertex_cover(graph, 0, cover=cover)  # checks size and cover before a search
        best, bound = set(known.known_cover), known.lower_bound
        if given["solve"] or len(graph) <= ALWAYS_SOLVED or (sizes is None and cover is None):
            best = reductions.least_cover(graph, time_limit=given["time_limit"])
            bound = len(best)
        if problems == ["maximize"]:
            yield f"{name}-maximize", reductions.vertex_cover(graph, len(best), cover=best, lower_bound=bound)
            continue
        default = [len(best)] if single or not best else [len(best), len(best) - 1]
        for k, problem in product(sizes or default, reductions.PROBLEMS if "all" in problems else problems):
            instance = reductions.vertex_cover(graph, k, problem, cover=best, lower_bound=bound)
            yield f"{name}-k{k}-{problem}", instance
