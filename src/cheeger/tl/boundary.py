"""`tl.boundary`."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cheeger._core.labels import MISSING, encode
from cheeger.measure.boundary import boundary as draw_boundary
from cheeger.measure.question import sides_of


def boundary(
    adata: Any,
    label: str,
    *,
    inside: Any,
    outside: Any = None,
    library_key: str | None = None,
    scale: float | None = None,
    level: float | None = None,
    bands: ArrayLike | None = None,
    types: str | None = None,
    spatial_key: str = "spatial",
    key_added: str = "signed_distance",
    copy: bool = False,
    n_jobs: int | None = None,
) -> Any:
    """Give each cell its signed distance from the border of a class, which is negative inside.

    The distances go to `adata.obs[key_added]`. `adata.uns[key_added]` gets the `params`, and as
    data frames the `borders`, with a row for each library, and the `bands` if they are asked for.
    A library that cannot be measured has NaN, a warning, and the reason in the column `error`.

    Parameters
    ----------
    adata : anndata.AnnData
    label : str
        The column of `adata.obs` that holds the classes.
    inside, outside, scale, level, n_jobs
        As for `cheeger.boundary`.
    library_key : str, optional
        The column that tells slides apart. Each is measured on its own.
    bands : array-like, optional
        The edges of bands of distance, in which to find the density of each of the `types`.
    types : str, optional
        A column of `adata.obs`, by default `label`.
    spatial_key : str, default="spatial"
        The entry of `adata.obsm` that holds the coordinates.
    key_added : str, default="signed_distance"
    copy : bool, default=False
        Return a changed copy, and leave `adata` as it is.

    Examples
    --------
    >>> import anndata
    >>> places = np.random.default_rng(0).random((2000, 2))
    >>> cells = anndata.AnnData(obs={"left": places[:, 0] < 0.5}, obsm={"spatial": places})
    >>> boundary(cells, "left", inside=True)
    >>> bool(np.allclose(cells.obs["signed_distance"], places[:, 0] - 0.5, atol=0.02))
    True
    """
    import pandas

    points = np.asarray(_entry(adata.obsm, spatial_key, "obsm"))
    labels = _entry(adata.obs, label, "obs").to_numpy()
    kinds = labels if types is None else _entry(adata.obs, types, "obs").to_numpy()
    libraries = _entry(adata.obs, library_key, "obs") if library_key else ["all"] * len(points)
    codes, names = encode(libraries, len(points))
    classes = encode(labels, len(points))[1]
    sides_of(classes, inside, outside)  # a misspelt class is an error, though a slide may lack it

    distances, borders, profiles = np.full(len(points), np.nan), [], []
    for code in np.unique(codes[codes != MISSING]):
        rows, library = np.flatnonzero(codes == code), {"library": str(names[code])}
        options = {"outside": outside, "scale": scale, "level": level, "n_jobs": n_jobs}
        try:
            border = _draw(points[rows], labels[rows], inside, options)
        except ValueError as error:
            borders.append(library | {"value": np.nan, "resolved": False, "error": str(error)})
            continue
        distances[rows] = border.signed_distance(points[rows], n_jobs=n_jobs)
        found = border.estimate
        interval = found.confidence_interval()._asdict()
        entries = {"value": found.value, **interval, "resolved": found.resolved, "error": ""}
        borders.append(library | entries)
        if bands is not None:
            profile = border.bands(bands, points[rows], kinds[rows], n_jobs=n_jobs).to_frame()
            profiles.append(profile.assign(**library, type=profile["type"].astype(str)))
    failed = [row for row in borders if row["error"]]
    if len(failed) == len(borders):
        raise ValueError(failed[0]["error"] if failed else f"`{library_key}` names no library.")
    for row in failed:
        warnings.warn(f"Library {row['library']} has no distances. {row['error']}", stacklevel=2)

    adata = adata.copy() if copy else adata
    given = {"label": label, "inside": inside, "outside": outside, "library_key": library_key}
    given |= {"scale": scale, "level": level}
    adata.obs[key_added] = distances
    adata.uns[key_added] = {
        "params": {name: _storable(value) for name, value in given.items() if value is not None},
        "borders": pandas.DataFrame(borders),
    } | ({"bands": pandas.concat(profiles, ignore_index=True)} if profiles else {})
    return adata if copy else None


def _draw(points: Any, labels: Any, inside: Any, options: dict[str, Any]) -> Any:
    """Draw one library's border. If it has none of the inside, every cell is outside."""
    codes, classes = encode(labels, len(points))
    if classes and not set(classes) & set(np.atleast_1d(np.array(_storable(inside), object))):
        labels, inside = np.ma.masked_array(np.zeros(len(points), bool), codes == MISSING), True
        options = options | {"outside": None}
    return draw_boundary(points, labels, inside=inside, **options)


def _entry(mapping: Any, key: str, name: str) -> Any:
    if key not in mapping:
        raise KeyError(f"adata.{name} has no {key!r}. It has {list(mapping.keys())[:20]}.")
    return mapping[key]


def _storable(value: Any) -> Any:
    return list(value) if isinstance(value, set | frozenset | tuple) else value
