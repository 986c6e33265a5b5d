"""`cut` of a cloud in chunks: coarsen it in tiles, cut the quotient, and refine the band."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cheeger._core.arrays import Floats, Seed, sums_by
from cheeger._core.validation import as_positive
from cheeger._core.workers import Progress, Workers
from cheeger.distributed.band import Goal, Moves, refined
from cheeger.distributed.chunks import as_chunks
from cheeger.distributed.cloud import Spread, spread
from cheeger.distributed.labels import lazy_labels
from cheeger.distributed.plan import Plan, plan_cut
from cheeger.distributed.quotient import Rules, Tiles, in_tiles
from cheeger.distributed.radius import default_radius
from cheeger.distributed.remains import Remains, remains_of, strays_that_turn
from cheeger.distributed.tasks import SEEDS, each
from cheeger.distributed.tiles import Tile
from cheeger.geometry.box import Box
from cheeger.geometry.dimension import as_dimension, intrinsic_dimension
from cheeger.geometry.kernels import KernelLike, as_kernel
from cheeger.measure.graph_cut.counting import neighbourhood
from cheeger.partition.answer import KEPT, note, score
from cheeger.partition.aside import unjoined_strays
from cheeger.partition.cut import as_task
from cheeger.partition.result import Cut
from cheeger.partition.twoway.objective import BY_DEGREE, INFEASIBLE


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
    if radius is None:
        far = partial(unjoined_strays, reach=0, most=task.least_count(cloud.n) - 1)
        bulk = cloud.without_strays(far) if np.isinf(cloud.period).all() else cloud
        radius = default_radius(bulk, shape)
    edges = neighbourhood(shape, radius, cloud.sample.points, cloud.period)
    rules, generator = Rules(edges, objective in BY_DEGREE), np.random.default_rng(rng)
    held = in_tiles(cloud, rules, generator)
    first_seed, second_seed = generator.integers(SEEDS, size=2).tolist()
    (planned,) = each(partial(plan_cut, task, held.ragged, first_seed, n_jobs), [held.quotient])
    plan: Plan = cloud.compute(planned, "Cutting")
    dim = dim or _dimension(cloud, held, plan)
    remains = remains_of(cloud, held, plan)
    del held, planned  # the workers let the tiles go, which makes room to refine the band
    moves = Moves(np.zeros(0, np.int64), plan.split.cut)
    if remains.band is not None:
        split = plan.split._replace(side=plan.split.side[:0])
        goal = Goal(plan.objective, split, task.effort, second_seed, n_jobs)
        (moves,) = cloud.compute(
            each(partial(refined, rules, goal), [remains.band]), "Refining points"
        )
    result = _as_cut(cloud, plan, remains, moves)
    return replace(result, radius=radius, domain=cloud.reader.domain, _dim=dim)


def _as_cut(cloud: Spread, plan: Plan, remains: Remains, moves: Moves) -> Cut:
    """Label the strays, score the sides, and turn them so that True is the smaller."""
    side, aside_in, flipped = plan.fates.side, plan.fates.aside_in, moves.rows
    if remains.strays is not None:
        turning = each(partial(strays_that_turn, cloud.period, moves.rows), [remains.strays])
        ((rows, components),) = cloud.compute(turning, "Labelling strays")
        side, flipped = side | np.isin(aside_in, components), np.append(flipped, rows)
    count = int(plan.counts[side].sum()) + moves.points
    sizes = sums_by(side, plan.sizes, 2) + np.array([-moves.size, moves.size])
    labels, set_aside = lazy_labels(cloud, remains.bits, flipped)
    if 2 * count > cloud.n or (2 * count == cloud.n and not labels[0].compute()):
        labels = ~labels
    smaller, strays = min(count, cloud.n - count), int(plan.counts[aside_in != KEPT].sum())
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
        gamma=plan.task.gamma if plan.task.objective == "modularity" else None,
        _bound=float,  # 0, as for any graph that is too large to store
    )


def _dimension(cloud: Spread, held: Tiles, plan: Plan) -> int:
    """Estimate the dimension of the fullest tile."""
    fullest = held.tiles[int(np.argmax([counts.sum() for counts in held.by_tile(plan.counts)]))]
    (dim,) = cloud.compute(each(partial(_dimension_of, cloud.period), [fullest]), "")
    return int(dim)


def _dimension_of(period: Floats, tile: Tile) -> int:
    return intrinsic_dimension(tile.points, period, Workers(1))
