"""The bands of distance round each border, as rows and in words."""

from typing import Any

from cheeger._core.results import json_ready
from cheeger.cli.wording import in_unit, number, table, volume_heading

_TYPES_SHOWN = 6
_MICROMETRES = {"µm", "μm", "um", "micron", "microns"}


def band_rows(bands: Any, unit: str | None) -> list[dict[str, Any]]:
    """Return a row for each type and band."""
    columns = json_ready(bands.table)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [row | {"unit": unit} for row in rows] if unit else rows


def band_lines(
    rows: list[dict[str, Any]], places: dict[str, list[Any]], unit: str | None, dim: int
) -> list[str]:
    """Show the commonest types' densities in each band, for tissue by the square millimetre."""
    counts: dict[Any, int] = {}
    bands: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for at, row in enumerate(rows):
        key = (
            *(column[at] for column in places.values()),
            f"{row['low']:g} to {row['high']:g}",
            number(row["volume"]),
        )
        bands.setdefault(key, {})[row.get("type")] = row.get("density")
        if "type" in row:
            counts[row["type"]] = counts.get(row["type"], 0) + row["count"]
    shown = sorted(counts, key=lambda kind: -counts[kind])[:_TYPES_SHOWN]
    factor, per = (1000**dim, "mm") if unit in _MICROMETRES else (1, unit or "unit")
    size = volume_heading(dim, unit)
    header = [*places, "Distance" + in_unit(unit, 1, " ({})"), size, *map(str, shown)]
    cells = [
        (
            *key,
            *("-" if each.get(kind) is None else number(factor * each[kind], 3) for kind in shown),
        )
        for key, each in bands.items()
    ]
    more = f", for {len(shown)} of {len(counts):,} types" * (len(counts) > len(shown))
    what = f"Points per{in_unit(per, dim)}" if shown else "Bands"
    return [
        "",
        f"{what} by distance from the border, negative inside{more}:",
        *table(header, cells),
    ]
