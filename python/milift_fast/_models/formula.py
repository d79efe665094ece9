"""What a part is, and the weighted sums by which a model joins its parts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._data import Encoder
from .._inputs import Array
from .._results import Floats
from .inputs import Inputs


class Stored(NamedTuple):
    """A part, as a model's file holds it."""

    kind: str
    description: dict[str, Any]
    tensors: Mapping[str, Array]


class Path(NamedTuple):
    """From an encoded `reference` to a row, whose value each input takes at its step, from 1."""

    reference: Array
    steps: Array
    n_points: int


class Part(Protocol):
    """It predicts, gives its arrays and JSON, and knows nothing of training."""

    @property
    def encoder(self) -> Encoder:
        """Makes its inputs. The parts of one model all read the same columns."""

    @property
    def n_outputs(self) -> int: ...

    @property
    def kernel(self) -> Any:
        """What `_core.RecordScorer` runs it by, or `None` if it runs outside the core."""

    def predict(self, inputs: Inputs) -> Floats:
        """Its outputs, shaped (rows, n_outputs)."""

    def along(self, x: Array, path: Path) -> Floats:
        """Its outputs at each point of each encoded row's path: (rows * points, n_outputs)."""

    def stored(self) -> Stored: ...


class Output(NamedTuple):
    part: Part
    column: int


class Term(NamedTuple):
    """A weight times one output. A second one is a gate, such as the X-learner's propensity."""

    weight: float
    factors: tuple[Output, ...]


@dataclass(frozen=True, eq=False)
class Formula:
    """A constant plus weighted outputs of parts. Formulas add, subtract and multiply."""

    constant: float = 0.0
    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, part: Part, column: int = 0) -> "Formula":
        """One of a part's outputs, as it is."""
        return cls(0.0, (Term(1.0, (Output(part, column),)),))

    def __add__(self, other: "Formula") -> "Formula":
        return Formula(self.constant + other.constant, self.terms + other.terms)

    def __sub__(self, other: "Formula") -> "Formula":
        return self + other.scaled(-1)

    def __mul__(self, other: "Formula") -> "Formula":
        products = (
            Term(left.weight * right.weight, left.factors + right.factors)
            for left in self.terms
            for right in other.terms
        )
        terms = (*self.scaled(other.constant).terms, *other.scaled(self.constant).terms, *products)
        return Formula(self.constant * other.constant, tuple(term for term in terms if term.weight))

    def scaled(self, factor: float) -> "Formula":
        terms = tuple(Term(float(factor * term.weight), term.factors) for term in self.terms)
        return Formula(float(factor * self.constant), terms)

    def merged(self) -> "Formula":
        """The same, with one term for each product of outputs."""
        weights: dict[tuple[Output, ...], float] = {}
        for weight, factors in self.terms:
            weights[factors] = weights.get(factors, 0.0) + weight
        return Formula(self.constant, tuple(Term(total, key) for key, total in weights.items()))

    def with_part(self, old: Part, new: Part) -> "Formula":
        def output(factor: Output) -> Output:
            return Output(new, factor.column) if factor.part is old else factor

        terms = (Term(weight, tuple(map(output, factors))) for weight, factors in self.terms)
        return Formula(self.constant, tuple(terms))


def parts_of(formulas: Iterable[Formula]) -> list[Part]:
    """Each part once, in the order of its first use."""
    terms = (term for formula in formulas for term in formula.terms)
    return list(dict.fromkeys(factor.part for term in terms for factor in term.factors))


def evaluated(formulas: Sequence[Formula], inputs: Inputs) -> Floats:
    """A column of values for each formula. It rounds as the core does for one record."""
    outputs = {part: part.predict(inputs) for part in parts_of(formulas)}
    return combined(formulas, outputs, inputs.n_rows)


def combined(formulas: Sequence[Formula], outputs: Mapping[Part, Floats], n_rows: int) -> Floats:
    """The same, given the parts' outputs."""
    values = np.empty((len(formulas), n_rows))
    for total, formula in zip(values, formulas, strict=True):
        total[:] = formula.constant
        for term in formula.terms:
            product: Any = term.weight
            for part, column in term.factors:
                product = product * outputs[part][:, column]
            total += product
    return values.T
