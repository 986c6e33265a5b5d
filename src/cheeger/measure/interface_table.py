"""The borders between every pair of classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cheeger._core.estimate import Estimate
from cheeger._core.results import json_ready

_PAIRS_SHOWN = 10
_COLUMNS = ["a", "b", "value", "standard_error", "low", "high", "resolved", "mixed"]


@dataclass(frozen=True, repr=False)
class Interfaces:
    """The length or area that each pair of classes shares, each border counted once.

    `result[a, b]` is the border between two classes, in either order, and `result.of(a)` the whole
    border of one.

    Attributes
    ----------
    classes : tuple
        The labels, sorted.
    pairs : mapping of (label, label) to Estimate
        The pairs that touch, each once, in the order of `classes`.
    totals : mapping of label to Estimate
        Each class against all the rest.
    apart : Estimate
        The zero that is returned for classes that do not touch.

    Examples
    --------
    >>> def length(value):
    ...     return Estimate(value, 0.0, "exact", dim=2, n=3)
    >>> totals = {"a": length(2), "b": length(2), "c": length(0)}
    >>> table = Interfaces(("a", "b", "c"), {("a", "b"): length(2)}, totals, length(0))
    >>> table["b", "a"].value, table["a", "c"].value, table.of("b").value
    (2, 0, 2)
    """

    classes: tuple[Any, ...]
    pairs: Mapping[tuple[Any, Any], Estimate]
    totals: Mapping[Any, Estimate]
    apart: Estimate

    def __getitem__(self, pair: tuple[Any, Any]) -> Estimate:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(f"Index with two classes, as result[a, b], or use `of`; got {pair!r}.")
        first, second = map(self._known, pair)
        if first == second:
            raise ValueError(f"{first!r} has no border with itself. For its whole border use `of`.")
        return self.pairs.get((first, second), self.pairs.get((second, first), self.apart))

    def of(self, label: Any) -> Estimate:
        """Return the border between one class and all the rest."""
        return self.totals[self._known(label)]

    def to_frame(self) -> Any:
        """Return a pandas data frame with a row for each pair that touches. Needs pandas."""
        import pandas

        rows = [
            (*pair, e.value, e.standard_error, *e.confidence_interval(), e.resolved, e.mixed)
            for pair, e in self.pairs.items()
        ]
        return pandas.DataFrame(rows, columns=_COLUMNS)

    def to_dict(self) -> dict[str, Any]:
        """Return `classes`, the pairs as `results` and the classes as `totals`, ready for JSON."""
        results = [{"a": a, "b": b} | e.to_dict() for (a, b), e in self.pairs.items()]
        totals = [{"class": label} | e.to_dict() for label, e in self.totals.items()]
        return dict(json_ready({"classes": self.classes, "results": results, "totals": totals}))

    def __repr__(self) -> str:
        lines = [f"Interfaces({len(self.classes)} classes, {len(self.pairs)} touching pairs)"]
        for (first, second), estimate in list(self.pairs.items())[:_PAIRS_SHOWN]:
            lines.append(f"  {first!r} | {second!r}: {estimate!r}")
        return "\n".join(lines + ["  ..."] * (len(self.pairs) > _PAIRS_SHOWN))

    def _known(self, label: Any) -> Any:
        if label not in self.totals:
            named = ", ".join(map(repr, self.classes[:_PAIRS_SHOWN]))
            more = ", ..." if len(self.classes) > _PAIRS_SHOWN else ""
            raise KeyError(f"{label!r} is not a class. The classes are {named}{more}.")
        return label
