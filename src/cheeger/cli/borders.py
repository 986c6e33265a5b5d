"""The report of `cheeger perimeter`, in words, as a table, as JSON and as a figure."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any, NamedTuple

from cheeger.cli.measuring import Findings
from cheeger.cli.specimens import Mask, Specimen
from cheeger.cli.wording import column_list, counted, table, with_interval
from cheeger.io import PointSet
from cheeger.measure.estimate import Estimate
from cheeger.plot.words import quantity

_MOST_MIXED_PAIRS_LISTED = 6
_MIXED = "The classes are mixed and have no interface."
_UNRESOLVED = (
    "Not resolved: the border has corners or detail finer than the sample, so the interval is "
    "widened."
)


class Entry(NamedTuple):
    """One border of one specimen."""

    place: dict[str, Any]
    first: Any
    second: Any
    estimate: Estimate


def headline(found: Findings) -> str:
    """Say in a few words what was found, for the title of a figure."""
    estimate = found.borders[-1][2]
    if found.sides is None:  # the matrix of pairs shows the last scale
        return "" if estimate.scale is None else f"Scale {estimate.scale:g}"
    if len(found.borders) > 1:
        return ""
    if estimate.mixed:
        return _MIXED
    at_scale = "" if estimate.scale is None else f" at scale {estimate.scale:g}"
    return f"{quantity(estimate.dim)} {with_interval(estimate)[0]}{at_scale}"


class Ledger:
    """The results so far. It keeps no points, so a trajectory of any length fits."""

    def __init__(self, chosen: SimpleNamespace, batch: bool) -> None:
        self._chosen, self._batch = chosen, batch
        self.entries: list[Entry] = []
        self.failures = 0
        self._rows: list[dict[str, Any]] = []
        self._readings: dict[str, None] = {}
        self._notes: dict[str, None] = {}
        self._facts: dict[str, Any] = {"points": 0, "left_out": 0}
        self.classes: dict[Any, None] = {}
        self._specimens = 0
        self._by: str | None = chosen.by
        self._interfaces: Any = None

    def add(self, specimen: Specimen, found: Findings) -> None:
        """Record what was measured in a specimen."""
        place = specimen.place if self._batch else {}
        self._specimens += 1
        self.classes |= dict.fromkeys(found.classes)
        self._facts["left_out"] += found.left_out
        self._interfaces = found.interfaces or self._interfaces
        keys = ("a", "b") if found.sides is None else ("inside", "outside")
        for first, second, estimate in found.borders:
            self.entries.append(Entry(place, first, second, estimate))
            row = place | dict(zip(keys, (first, second), strict=True)) | estimate.to_dict()
            if self._chosen.at_most is not None and not estimate.mixed:
                row["test"] = {"at_most": self._chosen.at_most}
                row["test"] |= estimate.test_at_most(self._chosen.at_most)._asdict()
            self._rows.append(row)
        if not self._batch and len(found.classes) < 2:
            self._notes["There is only one class, and so no interface."] = None
        self._describe(specimen.content)

    def add_failure(self, specimen: Specimen, message: str) -> None:
        """Record a specimen that could not be measured."""
        self.failures += 1
        self._rows.append(specimen.place | {"value": None, "error": message})

    def to_dict(self) -> dict[str, Any]:
        """Return the one result, or all of them as `results`, with what was read as `input`."""
        facts = {"input": {"files": self._chosen.files, "by": self._by} | self._facts}
        facts["input"]["notes"] = list(self._notes)
        if self._batch or len(self._chosen.scale or ()) > 1:
            return {"results": self._rows} | facts
        if self._interfaces is not None:
            touching = self._rows if self._interfaces.pairs else []
            return dict(self._interfaces.to_dict() | {"results": touching} | facts)
        return self._rows[0] | facts

    def table_rows(self) -> list[dict[str, Any]]:
        """Return a row for each result, with the groups under the name of their column."""
        taken = {name for row in self._rows for name in row}
        rename = {} if self._by is None or self._by in taken else {"group": self._by}
        leading = dict.fromkeys(name for row in self._rows if "error" not in row for name in row)
        return [
            {rename.get(name, name): value for name, value in (leading | row).items()}
            for row in self._rows
        ]

    def lines(self) -> list[str]:
        """Return the report in words."""
        lines = self._what_was_read() if self.entries else []
        if len(self.entries) == 1 and not self._batch:
            lines += self._one_border(self.entries[0])
        elif self.entries:
            lines += self._many_borders()
        if not all(each.estimate.resolved or each.estimate.mixed for each in self.entries):
            remedy = "A larger `scale` smooths it." if self._chosen.scale else "Give a `scale`."
            lines.append(f"{_UNRESOLVED} {remedy}")
        if self.failures:
            lines.append(f"{self.failures:,} of {self.failures + self._specimens:,} failed.")
        return lines + list(self._notes)

    def draw(self, plot: Any) -> Any:
        """Draw every result: as lines against time or another number, or else in a row each."""
        entries = self._listed() or self.entries
        columns, estimates = self._varying(entries), [entry.estimate for entry in entries]
        along = (
            str(self._by).capitalize() if "frame" in entries[0].place else next(iter(columns), "")
        )
        numeric = all(str(each).replace(".", "", 1).isdecimal() for each in columns.get(along, "-"))
        if not numeric or (len(columns) > 1 and "frame" not in entries[0].place):
            names = _joined(columns, len(entries))
            return plot.series(names, estimates, name=", ".join(columns))
        positions = columns.pop(along)
        lines: dict[str, list[tuple[float, Estimate]]] = defaultdict(list)
        for label, at, each in zip(
            _joined(columns, len(entries)), positions, estimates, strict=True
        ):
            lines[label].append((float(at), each))
        ax = None
        for label, line in lines.items():
            ax = plot.series(*zip(*line, strict=True), name=along, label=label, ax=ax)
            if legend := ax.get_legend():
                legend.set_title(", ".join(columns))
        return ax

    def _listed(self) -> list[Entry]:
        """Return the entries to show, which are not the mixed pairs if there are many of those."""
        clear = [entry for entry in self.entries if not entry.estimate.mixed]
        many = len(self.entries) - len(clear) > _MOST_MIXED_PAIRS_LISTED
        return clear if many and self._interfaces is not None else self.entries

    def _describe(self, content: Any) -> None:
        if isinstance(content, PointSet):
            self._by = content.by or self._by
            self._facts["points"] += len(content.points) + content.skipped
            self._facts |= {"columns": content.columns, "label": content.label}
            reading = f"in {column_list(content.columns)}, with labels in column {content.label}"
            self._notes |= dict.fromkeys(content.table.notes)
            if content.box is not None:
                self._notes["The box is periodic."] = None
        else:
            assert isinstance(content, Mask)
            self._facts |= {"shape": content.pixels.shape, "spacing": content.spacing}
            sizes = " × ".join(f"{size:g}" for size in content.spacing or [1])
            reading = f"{' × '.join(map(str, content.pixels.shape))} pixels of size {sizes}"
        self._readings[reading] = None

    def _what_was_read(self) -> list[str]:
        files, points = self._chosen.files, self._facts["points"]
        name = counted(len(files), "file") if len(files) > 1 else files[0]
        rows = f"{counted(points, 'row')} " if points else ""
        left_out = counted(self._facts["left_out"], "row" if points else "pixel")
        reason = " for want of a label or a coordinate" if self._facts["left_out"] else ""
        reason = " as on neither side" if reason and self._chosen.outside else reason
        readings = " or ".join(list(self._readings)[:3])
        name = "standard input" if name == "-" else name
        return [f"{name}: {rows}{readings}; {left_out} left out{reason}."]

    def _one_border(self, entry: Entry) -> list[str]:
        estimate = entry.estimate
        if estimate.mixed:
            return [_MIXED]
        value, interval = with_interval(estimate)
        between = "" if entry.second is None else f" between {entry.first} and {entry.second}"
        at_scale = "" if estimate.scale is None else f" at scale {estimate.scale:g}"
        lines = [f"{quantity(estimate.dim)}{between}{at_scale}: {value} (95% interval {interval})"]
        if estimate.dim < len(self._facts.get("columns", ())) and self._chosen.dim is None:
            filled = counted(estimate.dim, "dimension")
            lines.append(f"The points fill only {filled}. If that is not so, give `dim`.")
        if estimate.radius is not None and self._chosen.method == "graph":
            lines.append(f"Cut edges were counted within a radius of {estimate.radius:.4g}.")
        if self._chosen.at_most is not None:
            pvalue = estimate.test_at_most(self._chosen.at_most).pvalue
            verdict = "rejected" if pvalue < 0.05 else "not rejected"
            lines.append(f"At most {self._chosen.at_most:g}: {verdict} at 5% (p = {pvalue:.2g}).")
        return lines

    def _varying(self, entries: list[Entry]) -> dict[str, list[Any]]:
        """Return the columns that tell the entries apart."""
        keys = dict.fromkeys(key for entry in entries for key in entry.place)
        titles = {"file": "File", "group": str(self._by), "frame": str(self._by).capitalize()}
        columns = {titles[key]: [each.place.get(key, "") for each in entries] for key in keys}
        if self._interfaces is not None:
            columns["Between"] = [
                "-" if each.first is None else f"{each.first} and {each.second}" for each in entries
            ]
        if len(self._chosen.scale or ()) > 1:
            columns["Scale"] = [f"{entry.estimate.scale:g}" for entry in entries]
        return columns

    def _many_borders(self) -> list[str]:
        entries = self._listed()
        lines = self._table_of(entries) if entries else []
        if hidden := len(self.entries) - len(entries):
            lines.append(f"{hidden:,} pairs are mixed and have no interface.")
        named = next((each for each in entries if each.second is not None), None)
        if named is None or self._interfaces is not None:
            return lines
        scales = list(self._chosen.scale or ())
        at_scale = f", at scale {scales[0]:g}" if len(scales) == 1 else ""
        return [f"The border between {named.first} and {named.second}{at_scale}:", *lines]

    def _table_of(self, entries: list[Entry]) -> list[str]:
        columns, estimates = self._varying(entries), [entry.estimate for entry in entries]
        figures = [("-", "-") if each.mixed else with_interval(each) for each in estimates]
        columns[quantity(estimates[0].dim)] = [value for value, _ in figures]
        columns["95% interval"] = [interval for _, interval in figures]
        if self._chosen.at_most is not None:
            columns[f"p (at most {self._chosen.at_most:g})"] = [
                "-" if each.mixed else f"{each.test_at_most(self._chosen.at_most).pvalue:.2g}"
                for each in estimates
            ]
        columns[""] = [
            "mixed: no interface" if each.mixed else "" if each.resolved else "not resolved"
            for each in estimates
        ]
        return table(list(columns), list(zip(*columns.values(), strict=True)))


def _joined(columns: dict[str, list[Any]], count: int) -> list[str]:
    return [", ".join(str(column[row]) for column in columns.values()) for row in range(count)]
