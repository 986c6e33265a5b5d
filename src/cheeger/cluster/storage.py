"""What a pickled estimator holds: a version, numbers, text and arrays, and none of our types.

A pickle of cheeger 0.1.0 has no version, and names `result.Clustering`, `selection.Evidence`,
`sources.Labeller` and `geometry.neighbours.rows.Rows`. Those four must stay where they are, and the
last two must go on taking their first four fields by position.
"""

from typing import Any

import numpy as np
import scipy.sparse

from cheeger.cluster.evidence import Evidence
from cheeger.cluster.sources import Labeller
from cheeger.geometry.neighbours.rows import Rows

#: Raise this when what is stored changes, and teach `unpacked` to bring older states up to it.
VERSION = 1


def packed(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return an estimator's attributes as plain data."""
    state: dict[str, Any] = {**attributes, "version": VERSION}
    if "affinity_matrix_" in state:
        state["affinity_matrix_"] = _packed_table(state["affinity_matrix_"])
    if state.get("evidence_") is not None:
        state["evidence_"] = dict(vars(state["evidence_"]))
    if (labeller := state.pop("_labeller", None)) is not None:
        rows = labeller.rows
        state["training"] = {
            "affinity": labeller.affinity,
            "rows": labeller.columns,
            "labels": labeller.labels,
            "features": None if rows is None else _packed_table(rows.data),
            "cosine": rows is not None and rows.unit,
        }
    return state


def unpacked(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes that `packed` stored, or that an earlier release did."""
    state = dict(state if "version" in state else packed(_from_unversioned(state)))
    if (version := state.pop("version")) > VERSION:
        raise ValueError(
            f"This model was saved by a later cheeger, in format {version}; this one reads formats "
            f"up to {VERSION}. Upgrade cheeger."
        )
    if "affinity_matrix_" in state:
        state["affinity_matrix_"] = _unpacked_table(state["affinity_matrix_"])
    if state.get("evidence_") is not None:
        state["evidence_"] = Evidence(**state["evidence_"])
    if (training := state.pop("training", None)) is not None:
        rows, chosen = None, training["rows"]
        if training["features"] is not None:
            rows = Rows(_unpacked_table(training["features"]), chosen, training["cosine"])
        state["_labeller"] = Labeller(training["affinity"], rows, chosen, training["labels"])
    return state


def _from_unversioned(state: dict[str, Any]) -> dict[str, Any]:
    state = dict(state)
    if (found := state.pop("_found", None)) is not None:
        state["_labeller"], state["objective_"] = found.labeller, found.objective
    if (evidence := state.get("evidence_")) is not None:
        state["evidence_"] = Evidence(**vars(evidence), levels={evidence.chosen: state["labels_"]})
    return state


def _packed_table(table: Any) -> Any:
    if not scipy.sparse.issparse(table):
        return np.asarray(table)  # a memory map becomes an array
    return {"csr": (table.data, table.indices, table.indptr), "shape": table.shape}


def _unpacked_table(table: Any) -> Any:
    if isinstance(table, dict):
        return scipy.sparse.csr_matrix(table["csr"], shape=table["shape"])
    return table
