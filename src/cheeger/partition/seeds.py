"""Seeds: the vertices whose sides are given."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Integers


class Seeds(NamedTuple):
    """Flags for what must lie on the True side, and for what must lie on the False side."""

    inside: Flags
    outside: Flags

    def among(self, kept: Flags) -> "Seeds":
        """Return the flags of the `kept` rows."""
        return Seeds(self.inside[kept], self.outside[kept])

    def merged(self, vertices: Integers, names: Sequence[str] = ("inside", "outside")) -> "Seeds":
        """Carry flags from rows to the `vertices` that hold them, where copies are one."""
        inside, outside = np.zeros((2, int(vertices.max()) + 1), bool)
        inside[vertices[self.inside]], outside[vertices[self.outside]] = True, True
        if (both := inside & outside).any():
            rows = [int((flags & (vertices == both.argmax())).argmax()) for flags in self]
            raise ValueError(
                f"Row {rows[0]} of `{names[0]}` and row {rows[1]} of `{names[1]}` are copies of "
                "one point, which cannot lie on both sides."
            )
        return Seeds(inside, outside)


def as_seeds(
    given: Sequence[Any],
    n: int,
    nodes: Sequence[Hashable] | None = None,
    names: Sequence[str] = ("inside", "outside"),
) -> Seeds:
    """Validate the seeds of the two sides, each of which may be None."""
    seeds = Seeds(*(_as_flags(*each, n, nodes) for each in zip(given, names, strict=True)))
    if len(both := np.flatnonzero(seeds.inside & seeds.outside)):
        first = f"row {both[0]}" if nodes is None else f"node {nodes[both[0]]!r}"
        raise ValueError(
            f"`{names[0]}` and `{names[1]}` contradict each other: they have {len(both):,} in "
            f"common, first {first}."
        )
    for flags, name in zip(seeds, names, strict=True):
        if flags.all():
            raise ValueError(f"`{name}` holds all {n:,} rows, which leaves nothing to cut off.")
    return seeds


def _as_flags(given: Any, name: str, n: int, nodes: Sequence[Hashable] | None) -> Flags:
    """Turn row numbers, flags or nodes into flags."""
    flags = np.zeros(n, bool)
    if given is None:
        return flags
    is_listed = isinstance(given, Iterable) and not hasattr(given, "__array__")
    if is_listed and not isinstance(given, str | tuple):
        given = list(given)  # a set or a generator, which NumPy would not look into
    rows = np.atleast_1d(given if nodes is None else _rows_of_nodes(given, name, nodes))
    if rows.dtype == bool:
        if rows.shape != (n,):
            raise ValueError(
                f"`{name}` is flags, so it needs one for each of the {n:,} rows; got shape "
                f"{rows.shape}."
            )
        rows = np.flatnonzero(rows)
    if rows.size == 0:
        raise ValueError(f"`{name}` selects nothing. Give at least one row.")
    if rows.dtype.kind not in "iu" or rows.ndim > 1:
        raise TypeError(
            f"`{name}` must be row numbers or flags; got {rows.dtype} of shape {rows.shape}."
        )
    if len(wrong := rows[(rows < -n) | (rows >= n)]):
        raise ValueError(f"`{name}` names row {wrong[0]}, and the rows are 0 to {n - 1}.")
    flags[rows] = True
    return flags


def _rows_of_nodes(given: Any, name: str, nodes: Sequence[Hashable]) -> Any:
    """Look up one node or several. Flags are returned as they are."""
    row_of = {node: row for row, node in enumerate(nodes)}
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    members = [given] if is_one or (isinstance(given, tuple) and given in row_of) else list(given)
    if all(isinstance(member, bool | np.bool_) for member in members):
        return members
    for member in members:
        if not isinstance(member, Hashable) or member not in row_of:
            raise ValueError(f"`{name}` names {member!r}, which is not a node of the graph.")
    return [row_of[member] for member in members]
