"""Numbers, tables and sentences for the reports."""

import math
import re
from collections.abc import Mapping, Sequence

from cheeger._core.estimate import Estimate
from cheeger.io.axes import unit_of
from cheeger.io.images import Image

_MOST_ROWS = 80
_MOST_DIGITS = 6
_COLUMNS_NAMED = 6


def number(value: float, digits: int = 4) -> str:
    """Write a number to some significant digits, but never round away a whole unit."""
    if not math.isfinite(value) or value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{value:,.{max(decimals, 0)}f}"


def with_interval(estimate: Estimate) -> tuple[str, str]:
    """Write a value and its 95% interval, down to the second digit of the interval's width."""
    low, high = estimate.confidence_interval()
    digits = _MOST_DIGITS
    if 0 < high - low < math.inf and estimate.value > 0:
        digits = math.floor(math.log10(estimate.value)) - math.floor(math.log10(high - low)) + 2
    digits = min(max(digits, 3), _MOST_DIGITS)
    return number(estimate.value, digits), f"{number(low, digits)} to {number(high, digits)}"


def in_unit(unit: str | None, power: int, form: str = " {}") -> str:
    """Write what follows a length, an area or a volume, such as " µm²", if the unit is known."""
    if unit is None or power == 0:
        return ""
    return form.format(unit + {1: "", 2: "²", 3: "³", -1: "⁻¹"}.get(power, f"^{power}"))


def volume_heading(dim: int, unit: str | None) -> str:
    """Head a column of areas or volumes."""
    return ("Area" if dim == 2 else "Volume") + in_unit(unit, dim, " ({})")


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def column_list(names: Sequence[str], unit: str | None) -> str:
    """Name the columns that were used, or the first and last few of many, and their unit."""
    if len(names) <= _COLUMNS_NAMED:
        return f"column{'s' * (len(names) > 1)} {', '.join(names)}" + in_unit(
            None if unit_of(names) else unit, 1, " ({})"
        )
    return f"{len(names):,} columns ({', '.join(names[:3])}, ..., {', '.join(names[-2:])})"


def aligned(columns: Mapping[str, Sequence[object]]) -> list[str]:
    """Return the `table` of some columns."""
    return table(list(columns), list(zip(*columns.values(), strict=True)))


def pixel_count(image: Image) -> str:
    """Give the shape of an image, and the size of its pixels."""
    sizes = " × ".join(f"{size:g}" for size in image.spacing or [1]) + in_unit(image.unit, 1)
    return f"{' × '.join(map(str, image.pixels.shape))} pixels of size {sizes}"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Align rows under a header: text to the left, and numbers to the right."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows[:_MOST_ROWS])]
    columns = []
    for column in zip(*cells, strict=True):
        width = max(map(len, column))
        numeric = all(re.fullmatch(r"[-+0-9.,e%]*( to .*)?", cell) for cell in column[1:])
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in column])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    hidden = len(rows) - _MOST_ROWS
    return lines + [f"... and {hidden:,} more, which `output` or --json gives."] * (hidden > 0)
