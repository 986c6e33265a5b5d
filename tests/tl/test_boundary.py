import anndata
import numpy as np
import pandas as pd
import pytest

from cheeger.tl.boundary import boundary


@pytest.fixture
def cells():
    """Slide A has a disc, B no tumour, and C classes that are mixed."""
    rng = np.random.default_rng(0)
    places, slide = rng.uniform(-20, 20, (4800, 2)), np.tile(["A", "B", "C"], 1600)
    tumour = (slide == "A") & (np.hypot(*places.T) < 10) | (slide == "C") & (rng.random(4800) < 0.5)
    kind = np.where(tumour, "Tumor", rng.choice(["Stroma", "Immune"], 4800))
    obs = pd.DataFrame({"slide": slide, "kind": kind}, dtype="category").rename(index=str)
    return anndata.AnnData(obs=obs, obsm={"spatial": places})


def test_each_library_is_measured_on_its_own_and_the_result_can_be_saved(cells, tmp_path):
    with pytest.warns(UserWarning, match="Library C"):
        boundary(cells, "kind", inside="Tumor", library_key="slide", bands=[-5, 0, 5])
    cells.write_h5ad(tmp_path / "cells.h5ad")
    cells = anndata.read_h5ad(tmp_path / "cells.h5ad")
    distances, stored = cells.obs["signed_distance"].to_numpy(), cells.uns["signed_distance"]
    np.testing.assert_allclose(
        distances[::3], np.hypot(*cells.obsm["spatial"][::3].T) - 10, atol=0.4
    )
    assert np.isposinf(distances[1::3]).all()
    assert np.isnan(distances[2::3]).all()
    assert stored["borders"]["value"][:2].tolist() == pytest.approx([20 * np.pi, 0], rel=0.02)
    inner = stored["bands"].query("library == 'A' and type == 'Tumor'").iloc[0]
    assert inner["volume"] == pytest.approx(75 * np.pi, rel=0.03)


def test_a_copy_leaves_the_cells_as_they_were(cells):
    one = cells[::3].copy()
    assert "depth" in boundary(one, "kind", inside=["Tumor"], key_added="depth", copy=True).obs
    assert "depth" not in one.obs


def test_bad_input_changes_nothing(cells):
    with pytest.raises(KeyError, match="no 'type'"):
        boundary(cells, "type", inside="Tumor")
    with pytest.raises(ValueError, match="one of the labels"):
        boundary(cells, "kind", inside="tumour", library_key="slide")
    with pytest.raises(ValueError, match="scale"):
        boundary(cells, "kind", inside="Tumor", library_key="slide", scale=-1)
    assert not cells.uns
