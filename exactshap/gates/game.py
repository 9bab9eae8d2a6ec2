"""A cooperative game as gates, and its players' values by Owen's integral."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactshap._support.deadline import Deadline
from exactshap._support.rationals import Rationals
from exactshap.gates.grid import Coordinates, Grid, common_denominator, interpolate, magnitude_bits, refine
from exactshap.gates.index import SHAPLEY, Index, moments
from exactshap.gates.layout import Gates, heaviest_product, prune
from exactshap.gates.passes import integrate_slopes
from exactshap.gates.polynomials import integrate_exactly
from exactshap.gates.quadrature import gauss_rule_after_zero


class Pool:
    """The distinct `numbers` that games refer to by position. They start with 0 and 1.

    A model's `constants`, if there are any, take the positions after them.
    """

    def __init__(self, constants: Rationals | None = None) -> None:
        self.numbers: list[Any] = [0, 1]
        self._constants = [] if constants is None else [constants]
        self._positions: dict[Any, int] = {(0, 1): 0, (1, 1): 1}

    def place(self, numbers: Iterable[Any]) -> np.ndarray:
        """The position of each number, which is added if it is new."""
        positions = []
        for number in numbers:
            key = number.as_integer_ratio() if isinstance(number, int | Fraction) else number  # hashes faster
            positions.append(self._positions.setdefault(key, len(self.numbers)))
            if positions[-1] == len(self.numbers):
                self.numbers.append(number)
        return np.array(positions, dtype=np.int32)

    @cached_property
    def rationals(self) -> Rationals:
        """To be read once all numbers are placed. One such as sqrt(2) becomes its nearest float."""
        exact = (n if isinstance(n, int | Fraction) else Fraction(float(n)) for n in self.numbers)
        return Rationals.join(Rationals.of(exact), *self._constants)


@dataclass(frozen=True, eq=False)
class Game:
    """A coalition's worth is the output of the gates, where input k is a number picked by `player[k]`.

    It is `present[k]` if the player is in the coalition. Otherwise, or if the player is -1, it runs from
    `absent[k, 0]` to `absent[k, 1]` as the uncertain `variable[k]` runs from 0 to 1, and is `absent[k, 0]` if
    the variable is -1. These are positions in the `pool`. The `index` says how coalitions are weighed.

    No product of the expanded output may hold two inputs of one player, or two of one variable. An input with
    a player or a variable may only be a left operand, in a gate whose left operands all have the same two.
    """

    gates: Gates
    pool: Pool
    players: int
    player: np.ndarray
    present: np.ndarray
    variables: int
    variable: np.ndarray
    absent: np.ndarray
    index: Index = SHAPLEY
    present_end: np.ndarray | None = None
    """If given, a present input varies too: it runs from `present[k]` to this."""

    @classmethod
    def of(
        cls,
        gates: Gates,
        pool: Pool,
        players: int,
        player: np.ndarray,
        present: np.ndarray,
        absent: np.ndarray,
        variables: int = 0,
        variable: np.ndarray | None = None,
        index: Index = SHAPLEY,
    ) -> Game:
        """From integer arrays of any type. Where nothing is uncertain, `absent` needs only one dimension."""
        variable = np.full(gates.inputs, -1) if variable is None else variable
        absent = np.column_stack([absent, absent]) if absent.ndim == 1 else absent
        player, present, variable, absent = (
            np.ascontiguousarray(array, dtype=np.int32) for array in (player, present, variable, absent)
        )
        return cls(gates, pool, players, player, present, variables, variable, absent, index)

    def pruned(self) -> Game:
        """The same game, without the inputs and gates that are always zero."""
        assert self.present_end is None
        gates, kept = prune(self.gates, (self.present | self.absent[:, 0] | self.absent[:, 1]) != 0)
        inputs = {name: getattr(self, name)[kept] for name in ("player", "present", "variable", "absent")}
        return replace(self, gates=gates, **inputs)

    @property
    def numbers(self) -> Rationals:
        return self.pool.rationals

    @cached_property
    def degree(self) -> int:
        """The most players in any one product."""
        return heaviest_product(self.gates, (self.player >= 0).astype(np.int64))

    @cached_property
    def corners(self) -> np.ndarray:
        """Each input's number, indexed by the input, the player's presence and the variable's end."""
        absent = np.where(self.variable[:, None] >= 0, self.absent, self.absent[:, :1])
        ends = np.column_stack([self.present, self.present if self.present_end is None else self.present_end])
        present = np.where(self.player[:, None] >= 0, ends, absent)
        return np.stack([absent, present], axis=1)

    @cached_property
    def grid(self) -> Grid:
        """The grid of the worths, the players' values and the differences of two values, at any vertex."""
        corners, of_integrals = self.corners.reshape(-1, 4), moments(self.index, self.degree)[1]
        of_worths = common_denominator(self.gates, self.numbers, corners, self.player, self.degree)
        bits = magnitude_bits(self.gates, self.numbers, corners)
        return Grid(self.numbers, of_worths * of_integrals, bits + 2)

    def values(
        self,
        point: Coordinates | None = None,
        *,
        exact: bool = False,
        only: Sequence[int] | None = None,
        deadline: Deadline | None = None,
    ) -> tuple[np.ndarray, Any]:
        """Every player's value, and the empty coalition's worth, as floats or Fractions.

        It can be quicker to ask for `only` some players, and the others then get 0. An exact pass raises
        `Expired` at the deadline.
        """
        point = (0,) * self.variables if point is None else point
        numbers, first = interpolate(self.numbers, self.absent, self.variable, point)
        last, degree = np.where(self.player >= 0, self.present, first), max(self.degree - 1, 0)
        if self.present_end is not None:
            numbers, last = interpolate(numbers, self.corners[:, 1], self.variable, point)
        wanted = self.player if only is None else np.where(np.isin(self.player, only), self.player, -1)
        groups = wanted, self.players
        if exact:
            system = refine(self.grid, numbers, point).residues()
            inputs = system.table, first, last
            totals = integrate_exactly(
                self.gates, system, inputs, self.index, degree, deadline, groups=groups
            )
            results = system.read(totals)
        else:
            rule = gauss_rule_after_zero(self.index, degree)
            totals = integrate_slopes(self.gates, numbers.floats[:, None], first, last, rule, groups)
            results = totals[:, 0] + 0.0
        return results[:-1], results[-1]
