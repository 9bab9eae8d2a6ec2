"""A weighted sum of trees, in the form that every reader fills, and its assembly into a circuit."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from exactshap._support.rationals import Rationals
from exactshap.circuit import Categorical, Circuit, Numeric
from exactshap.circuit.cells import CellSets, runs
from exactshap.circuit.ir import CONSTANT, DECISION, SUM, Nodes
from exactshap.data.names import counted, distinct, unnamed
from exactshap.errors import ExactShapError, LimitError, listing
from exactshap.models.fitted.outputs import Output
from exactshap.models.naming import Source

MAX_FEATURES = 1_000_000


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees, one tree after another. Each tree numbers its own nodes, from 0 at its root."""

    sizes: np.ndarray
    left: np.ndarray
    """Negative at a leaf."""
    right: np.ndarray
    value: np.ndarray
    feature: np.ndarray
    cut: np.ndarray
    """A number goes left if it is at most the cut. NaN sends every number right."""
    missing_left: np.ndarray
    categories: dict[int, Collection[int]] = field(default_factory=dict)
    """For each node that tests a categorical feature, the cells that go right, leaving out missing values."""


def assemble(
    trees: Trees,
    names: Sequence[str] | None,
    domains: Sequence[Numeric | Categorical],
    output: Output,
    weights: Sequence[Fraction | int] | None = None,
    base: float = 0.0,
    sparse_fill: float = 0.0,
) -> Source:
    """The circuit of `base` plus the weighted trees. Numeric domains come without cuts, and get them here."""
    named = names is not None and list(names) != counted(len(domains))
    features = (
        distinct([str(name) for name in names], "the model") if names and named else unnamed(len(domains))
    )
    if len(features) != len(domains):
        raise ValueError("the names do not match the features")
    order, roots, children = _children_first(trees)
    is_split = trees.left[order] >= 0
    splits, ends = np.flatnonzero(is_split), np.flatnonzero(~is_split)  # far quicker to index by than masks
    leaves = np.append(trees.value[order[ends]].astype(np.float64), base)
    if not np.isfinite(leaves).all():
        raise ExactShapError("the model has a leaf or a base score that is not finite: fit it again")
    tests, test_of, domains = _tests(trees, order[splits], domains)

    # After the trees' nodes come the base, if it is needed, and the sum.
    bases = int(bool(base) or not len(roots))
    terms = _int32(roots, [len(order)] * bases)
    factors = [1] * len(roots) if weights is None else list(weights)
    numbers: dict[Fraction | int, int] = {}
    term_weights = [numbers.setdefault(w, len(numbers)) for w in factors + [1] * bases]
    label = np.empty(len(order), dtype=np.int32)
    label[splits], label[ends] = test_of, np.arange(len(leaves) - 1)
    nodes = Nodes(
        _int32(CONSTANT + (DECISION - CONSTANT) * is_split, [CONSTANT] * bases, [SUM]),
        _int32(label, [len(leaves) - 1] * bases, [-1]),
        np.cumsum(_int32([0], 2 * is_split, [0] * bases, [len(terms)]), dtype=np.int32),
        _int32(children, terms),
        _int32(np.full(2 * len(test_of), -1), np.add(term_weights, len(leaves))),
    )
    values = Rationals.join(Rationals(output.sign * leaves + 0.0), Rationals.of(numbers))
    circuit = Circuit(features, tuple(domains), nodes, tests, values, output.name, sparse_fill, output.link)
    return Source(circuit, named, has_outputs=True)


def _int32(*parts: np.ndarray | Sequence[int]) -> np.ndarray:
    return np.concatenate(parts, dtype=np.int32, casting="unsafe")


def _children_first(trees: Trees) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The live nodes, children before parents; and in that numbering the roots and each split's children."""
    sizes = trees.sizes
    if (sizes < 1).any():
        raise ValueError("a tree has no nodes")
    roots = np.cumsum(sizes) - sizes
    tree = np.repeat(np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))), sizes)
    is_split, first, size = trees.left >= 0, np.repeat(roots, sizes), np.repeat(sizes, sizes)
    if any((is_split & ((side < 1) | (side >= size))).any() for side in (trees.left, trees.right)):
        raise ValueError("a child lies outside its tree")
    children = np.column_stack([first + trees.left, first + trees.right])

    def below(nodes: np.ndarray) -> np.ndarray:
        return children.take(nodes.compress(is_split[nodes]), axis=0).ravel()

    if np.bincount(below(np.arange(len(tree)))).max(initial=0) > 1:
        raise ValueError("a node has two parents")
    levels = [roots]
    while len(levels[-1]):
        levels.append(below(levels[-1]))
    order = np.concatenate(levels[::-1])
    order = order[np.argsort(tree[order], kind="stable")]
    place = np.empty(len(tree), dtype=np.int32)
    place[order] = np.arange(len(order))
    return order, place[roots], place[below(order)]


def _tests(
    trees: Trees, splits: np.ndarray, blank: Sequence[Numeric | Categorical]
) -> tuple[CellSets, np.ndarray, list[Numeric | Categorical]]:
    """The distinct sets of cells that go right, the set of each split, and the domains with their cuts."""
    feature = trees.feature[splits].astype(np.intp, copy=False)
    if len(feature) and not 0 <= feature.min() <= feature.max() < len(blank):
        raise ValueError("a split tests a feature that the model lacks")
    missing_right = (trees.missing_left[splits] == 0) & np.array([d.missing for d in blank], bool)[feature]
    is_numeric = np.array([isinstance(domain, Numeric) for domain in blank], bool)[feature]
    numeric, others = np.flatnonzero(is_numeric), np.flatnonzero(~is_numeric)
    test_of = np.empty(len(splits), dtype=np.int32)
    ranges, test_of[numeric], domains = _ranges(
        blank, feature[numeric], trees.cut[splits[numeric]], missing_right[numeric]
    )
    known: dict[tuple[int, tuple[int, ...]], int] = {}
    categorical = zip(*(own[others].tolist() for own in (splits, feature, missing_right)), strict=True)
    test_of[others] = [
        known.setdefault((j, runs([*trees.categories[node], *[blank[j].size - 1] * missing])), len(known))
        for node, j, missing in categorical
    ]
    test_of[others] += len(ranges.feature)
    subsets = CellSets.of(list(known))
    start = _int32(ranges.start[:-1], ranges.start[-1] + subsets.start)
    tests = CellSets(_int32(ranges.feature, subsets.feature), start, _int32(ranges.bounds, subsets.bounds))
    return tests, test_of, domains


def _ranges(
    blank: Sequence[Numeric | Categorical], feature: np.ndarray, cut: np.ndarray, missing_right: np.ndarray
) -> tuple[CellSets, np.ndarray, list[Numeric | Categorical]]:
    """As `_tests`, for the splits on numbers. Each sends right the cells from some cell on."""
    order = np.argsort(cut)
    order = order[np.argsort(feature[order].astype(np.min_scalar_type(len(blank))), kind="stable")]
    feature, cut = feature[order], cut[order]
    is_new = np.ones(len(cut), dtype=bool)
    is_new[1:] = (cut[1:] != cut[:-1]) | (feature[1:] != feature[:-1])
    is_new &= cut < np.inf  # the others sort last, and send all numbers one way
    cuts, counts = cut.compress(is_new), np.bincount(feature.compress(is_new), minlength=len(blank))
    first, domains = np.cumsum(counts) - counts, list(blank)
    for j in np.flatnonzero(counts).tolist():
        domains[j] = replace(domains[j], cuts=cuts[first[j] : first[j] + counts[j]])  # type: ignore[arg-type]
    # The cells of all features are numbered together, with a last one for each feature's missing values.
    offset = first + 2 * np.arange(len(blank))
    first_right = np.where(np.isnan(cut), offset[feature], np.cumsum(is_new) + 2 * feature + (cut == np.inf))
    key = np.empty(len(cut), dtype=np.intp)
    key[order] = 2 * first_right + missing_right[order]
    used = np.bincount(key) > 0
    keys = np.flatnonzero(used)
    owner = np.repeat(np.arange(len(blank)), counts + 2)[keys >> 1]
    low, high = (keys >> 1) - offset[owner], counts[owner] + 1 + (keys & 1)
    bounds = np.column_stack([low, high]).compress(low < high, axis=0).ravel()
    tests = CellSets(owner, np.cumsum(np.append(0, 2 * (low < high))), bounds)
    return tests, (np.cumsum(used) - 1)[key], domains


def feature_count(claimed: str | int) -> int:
    """The number of features that a file declares."""
    if (count := int(claimed)) > MAX_FEATURES:
        raise LimitError(f"the model declares {count:,} features, and the limit is {MAX_FEATURES:,}")
    return count


def check_known(what: str, found: Iterable[object], known: Collection[object]) -> None:
    """Refuse fields or values that the reader has never met, since they could change the model's output."""
    if unknown := sorted(set(found).difference(known), key=str):
        raise ExactShapError(
            f"the model has the {what} {listing(unknown)}, which exactshap does not know: upgrade exactshap"
        )


@contextmanager
def reading(library: str) -> Iterator[None]:
    """Report whatever goes wrong while a saved model is taken apart as damage to it."""
    try:
        with np.errstate(all="ignore"):
            yield
    except ExactShapError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise ExactShapError(
            f"the {library} model is damaged or cut short ({cause[:100]}): write it again with save_model"
        ) from error
