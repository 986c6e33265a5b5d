"""What a study found: its claims, its table and its figure."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from cheeger._core.results import json_ready
from cheeger.studies.curves import Curve

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Finding:
    """One claim, and how it fared.

    Attributes
    ----------
    claim : str
        What is measured, and where the prediction comes from.
    predicted, measured : float
        The theory's value and the experiment's.
    interval : (float, float)
        A 95% interval for `measured`.
    relation : {"≈", "≤", "≥", "<", ">"}
        How `measured` should stand to `predicted`. The last two ask it of the whole interval.
    tolerance : float
        How far it may miss.
    holds : bool
        Whether it does stand so.
    """

    claim: str
    predicted: float
    measured: float
    interval: tuple[float, float]
    relation: str
    tolerance: float
    holds: bool

    def __str__(self) -> str:
        verdict, (low, high) = "holds" if self.holds else "FAILS", self.interval
        found = f"{self.measured:.3f}" + (f" ({low:.3f} to {high:.3f})" if low < high else "")
        wanted = f"{self.relation} {self.predicted:.3f}"
        wanted += f" within {self.tolerance:.2g}" if self.tolerance else ""
        return f"{verdict}  {self.claim}\n       {found} {wanted}"


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of a study: its `findings`, and the `curves` that they rest on."""

    name: str
    title: str
    findings: tuple[Finding, ...]
    curves: tuple[Curve, ...]

    @property
    def table(self) -> list[dict[str, Any]]:
        """A row for each measurement. `pandas.DataFrame` takes the list as it is."""
        return [
            {"panel": panel.title, "series": label, "variable": panel.x, "at": at}
            | {"quantity": panel.y, "value": value, "standard_error": error}
            for panel, label, x, y, *_ in self.curves
            for at, value, error in zip(x.tolist(), y.value.tolist(), y.error.tolist(), strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as `results`, and the `table`, ready for JSON."""
        results = [asdict(finding) for finding in self.findings]
        return dict(json_ready({"study": self.name, "results": results, "table": self.table}))

    def plot(self) -> "Figure":
        """Return a Matplotlib figure. Points are measured, and dashed lines predicted."""
        from cheeger.studies.figure import draw

        return draw(self.title, self.curves)

    def __repr__(self) -> str:
        return "\n".join([self.title, *map(str, self.findings)])
