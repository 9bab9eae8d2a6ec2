"""Single processor instructions on the bits of an integer, for compiled code only."""

from collections.abc import Callable
from functools import cached_property
from typing import Any


class Intrinsic:
    """A decorator like numba's `intrinsic`, which imports numba only when a caller is compiled."""

    def __init__(self, definition: Callable[..., Any]) -> None:
        self.__wrapped__ = definition

    @cached_property
    def _numba_type_(self) -> Any:
        from numba.core import extending, registry

        self._intrinsic = extending.intrinsic(self.__wrapped__)
        context = registry.cpu_target.typing_context
        context.refresh()
        return context.resolve_value_type(self._intrinsic)


intrinsic: Any = Intrinsic


@intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    """How many bits are set."""
    from numba import types

    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set, in a word that is not 0."""
    from numba import types

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return word(word), emit
