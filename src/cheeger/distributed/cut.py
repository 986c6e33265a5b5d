"""`cut` of a cloud in chunks: coarsen it in tiles, cut the quotient, and refine the band."""

from functools import partial
from typing import Any

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers, Seed, sums_by
from cheeger._core.validation import as_positive
from cheeger._core.workers import Progress, Workers
from cheeger.distributed.band import Goal, Moves, Strip, refined
from cheeger.distributed.chunks import Codes, as_chunks
from cheeger.distributed.cloud import Spread, spread
from cheeger.distributed.labels import Tiles, Verdict, lazy_labels, sides_of_strays
from cheeger.distributed.plan import Plan, plan_cut
from cheeger.distributed.quotient import OWN_BITS, TILE_SHIFT, Rules, coarsened, sewn
from cheeger.distributed.radius import default_radius
from cheeger.distributed.tasks import Lazy, Parcels, each, gathered, keep, require_room
from cheeger.distributed.tiles import TILE_POINTS, Tile, Tiling, tiling_of
from cheeger.geometry.box import Box
from cheeger.geometry.dimension import as_dimension, intrinsic_dimension
from cheeger.geometry.kernels import KernelLike, as_kernel
from cheeger.graph.csr import Indices
from cheeger.measure.graph_cut.counting import neighbourhood
from cheeger.partition.answer import KEPT, note, score
from cheeger.partition.cut import as_task
from cheeger.partition.result import Cut
from cheeger.partition.twoway.objective import BY_DEGREE, INFEASIBLE
from cheeger.partition.twoway.solve import Task

_LEAST_TILES = 4  # so that a small cloud too is shared among the workers
_VERTICES = 1 << 18  # in the quotient, which then takes a few seconds to cut
_POINTS_PER_VERTEX = 256  # at most: larger groups would make the band thicker
_BYTES_PER_VERTEX = 1000  # of the quotient, while it is cut
_BYTES_PER_POINT = 170  # of the band and its halo, while it is refined


def cut(
    data: Any,
    *,
    objective: str,
    radius: float | None,
    n_neighbors: int | None,
    kernel: KernelLike,
    min_size: float,
    effort: str,
    gamma: float | None,
    vertex_weights: Any,
    dim: int | None,
    domain: Box | None,
    rng: Seed,
    n_jobs: int | None,
    progress: Progress | None,
) -> Cut:
    """Cut a cloud in chunks."""
    task, shape = as_task(objective, min_size, effort, gamma), as_kernel(kernel)
    if vertex_weights is not None:
        raise ValueError("`vertex_weights` is for a graph, and `data` is points. Leave it out.")
    if n_neighbors is not None:
        raise ValueError(
            f"`n_neighbors` is not available on Dask, where points are joined within a `radius`; "
            f"got {n_neighbors!r}. Leave it out."
        )
    radius = None if radius is None else as_positive(radius, "radius")
    chunks = as_chunks(data, name="data")
    dim = as_dimension(dim, np.empty((0, chunks.axes)))
    cloud = spread(chunks, domain, Workers(n_jobs, progress))
    if len(cloud.outer) < 2:
        raise ValueError(f"data must have two distinct points to cut; its {cloud.n:,} are one.")
    radius = radius or default_radius(cloud.without_strays(), shape)
    edges = neighbourhood(shape, radius, cloud.sample.points, cloud.period)
    rules = Rules(edges, objective in BY_DEGREE)
    job = _Job(cloud, rules, np.random.default_rng(rng), n_jobs)
    plan = job.plan(task)
    dim = dim or job.dimension(plan)
    return job.answer(plan, job.refine(plan), dim)


class _Job:
    """The tiles of a cloud, which the workers hold from one stage of its cut to the next."""

    def __init__(
        self, cloud: Spread, rules: Rules, rng: np.random.Generator, n_jobs: int | None
    ) -> None:
        self._cloud, self._rules, self._rng, self._n_jobs = cloud, rules, rng, n_jobs
        least = max(cloud.n / TILE_POINTS, min(len(cloud.chunks.parts), _LEAST_TILES))
        self._tiling = tiling = tiling_of(cloud.sample.points, least, cloud.reader.domain)
        vertices = max(_VERTICES, cloud.n // _POINTS_PER_VERTEX)
        _require_room_for_quotient(cloud.n // _POINTS_PER_VERTEX)
        parcels = cloud.each(partial(_parcels, tiling), cloud.starts[:-1].tolist())
        tiles = tiling.assembled(parcels, cloud.n)
        coarsen = partial(coarsened, tiling, rules, vertices // tiling.size)
        parts = each(coarsen, tiles, range(tiling.size), self._seeds(tiling.size))
        tiles, self._parts = keep(tiles, parts)
        self._held = Tiles(tiles, [part.groups for part in self._parts])
        counts, ragged = zip(*cloud.compute(each(_extent, self._parts), "Coarsening"), strict=True)
        self._ends, self._ragged = np.cumsum(counts), any(ragged)
        _require_room_for_quotient(self._ends[-1])

    def plan(self, task: Task) -> Plan:
        """Cut the quotient."""
        solve = partial(plan_cut, task, self._ragged, self._seeds(1)[0], self._n_jobs)
        (planned,) = each(solve, [sewn(self._parts, self._tiling, self._rules)])
        plan: Plan = self._cloud.compute(planned, "Cutting")
        return plan

    def refine(self, plan: Plan) -> Moves:
        """Bring the band together, and improve the cut within it."""
        if not plan.free.any():
            return Moves(np.zeros(0, np.int64), plan.split.cut)
        size = plan.counts[plan.near].sum()
        require_room(
            size * _BYTES_PER_POINT, f"Refining the {size:,.0f} points near the cut", "cut a sample"
        )
        flags = self._by_tile(np.column_stack([plan.near, plan.split.side, plan.free]))
        strips = each(_strip, *self._held, flags, range(self._tiling.size))
        band = gathered([s for s, f in zip(strips, flags, strict=True) if f[:, 0].any()])
        tiles, groups = self._held
        if np.all(plan.strays == KEPT):  # only strays need the points again
            tiles = each(_without_points, tiles)
        # Letting go of the rest makes room on the worker that refines.
        (band,), tiles, groups = keep([band], tiles, groups)
        self._held, self._parts = Tiles(tiles, groups), []
        del strips
        self._cloud.compute(each(len, [band, *tiles, *groups]), "Gathering the band")
        split = plan.split._replace(side=plan.split.side[:0])
        goal = Goal(plan.objective, split, plan.task.effort, self._seeds(1)[0], self._n_jobs)
        (moves,) = each(partial(refined, self._rules, goal), [band])
        result: Moves = self._cloud.compute(moves, "Refining points")
        return result

    def answer(self, plan: Plan, moves: Moves, dim: int) -> Cut:
        """Label the strays, turn the smaller side to True, and send the labels home."""
        cloud, side, aside = self._cloud, plan.split.side.copy(), plan.strays != KEPT
        if strays := int(plan.counts[aside].sum()):
            nearest = sides_of_strays(cloud, self._held, self._verdicts(side, plan, moves), strays)
            side[aside] = nearest[plan.strays[aside]]
        count = int(plan.counts[side].sum()) + moves.rows
        sizes = sums_by(side, plan.sizes, 2) + np.array([-moves.size, moves.size])
        labels, set_aside = lazy_labels(cloud, self._held, self._verdicts(side, plan, moves))
        if 2 * count > cloud.n or (2 * count == cloud.n and not labels[0].compute()):
            labels = ~labels
        smaller = min(count, cloud.n - count)
        large_enough = plan.split.value < INFEASIBLE or smaller >= plan.objective.least_count
        return Cut(
            labels=labels,
            value=score(plan.task, moves.cut, sizes),
            cut_size=float(moves.cut),
            sizes=(smaller, cloud.n - smaller),
            objective=plan.task.objective,
            set_aside=set_aside,
            optimal=plan.optimal,
            note=note(moves.cut, plan.components, large_enough, strays, cloud.n),
            _bound=float,  # 0, as for any graph that is too large to store
            gamma=plan.task.gamma if plan.task.objective == "modularity" else None,
            radius=self._rules.edges.radius,
            domain=cloud.reader.domain,
            _dim=dim,
        )

    def dimension(self, plan: Plan) -> int:
        """Estimate the dimension of the fullest tile."""
        fullest = int(np.argmax([counts.sum() for counts in self._by_tile(plan.counts)]))
        tile: Lazy = self._held.tiles[fullest]
        (dim,) = each(partial(_dimension_of, self._cloud.period), [tile])
        return int(self._cloud.compute(dim, ""))

    def _verdicts(self, side: Flags, plan: Plan, moves: Moves) -> list[Verdict]:
        bounds = np.searchsorted(moves.names >> TILE_SHIFT, np.arange(1, self._tiling.size))
        moved = np.split((moves.names & OWN_BITS).astype(np.uint32), bounds)
        return list(map(Verdict, self._by_tile(side), self._by_tile(plan.strays), moved))

    def _by_tile(self, by_vertex: Any) -> list[Any]:
        return np.split(by_vertex, self._ends[:-1])

    def _seeds(self, count: int) -> list[int]:
        return list(self._rng.integers(1 << 62, size=count).tolist())


def _require_room_for_quotient(vertices: int) -> None:
    require_room(
        vertices * _BYTES_PER_VERTEX,
        f"A coarse graph of {vertices:,} vertices",
        "join more of the points, with a larger `radius`",
    )


def _parcels(tiling: Tiling, points: Floats, _: Codes, start: int) -> Parcels:
    return tiling.parcels(points, np.arange(start, start + len(points)))


def _extent(part: Any) -> tuple[int, bool]:
    return part.patch.graph.n, part.ragged


def _without_points(tile: Tile) -> Tile:
    return Tile(tile.points[:0].copy(), tile.marks, tile.owned[:0].copy())


def _strip(tile: Tile, groups: Indices, flags: Flags, index: int) -> Strip:
    rows: Integers = np.flatnonzero(flags[:, 0][groups])
    _, side, free = flags[groups[rows]].T.copy()
    return Strip(tile.points.take(rows, axis=0), rows + (index << TILE_SHIFT), side, free)


def _dimension_of(period: Floats, tile: Tile) -> int:
    return intrinsic_dimension(tile.points, period, Workers(1))
