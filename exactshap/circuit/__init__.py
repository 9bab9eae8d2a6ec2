"""The immutable circuit IR, its builder and its passes."""

from exactshap.circuit.builder import Builder
from exactshap.circuit.domains import Binary, Categorical, Domain, Numeric
from exactshap.circuit.ir import Circuit

__all__ = ["Binary", "Builder", "Categorical", "Circuit", "Domain", "Numeric"]
