import anndata
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from cheeger import CheegerClustering, tl

EMBEDDING, TYPES = make_blobs([200, 120, 60], 10, random_state=0)


@pytest.fixture
def adata():
    counts = np.random.default_rng(0).poisson(1.0, (len(TYPES), 20)).astype(np.float32)
    return anndata.AnnData(counts, obsm={"X_pca": EMBEDDING})


def test_the_embedding_is_the_default_and_the_result_can_be_saved(adata, tmp_path):
    assert tl.cluster(adata) is None
    adata.write_h5ad(tmp_path / "a.h5ad")
    saved = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert saved.obs["cheeger"].cat.categories.tolist() == ["0", "1", "2"]
    np.testing.assert_array_equal(saved.obs["cheeger"].astype(int), TYPES)
    assert saved.uns["cheeger"]["n_clusters"] == 3
    assert saved.obsm["cheeger_levels"]["3"].tolist() == saved.obs["cheeger"].tolist()


@pytest.mark.parametrize(("key", "prefix"), [(None, ""), ("other", "other_")])
def test_scanpys_graph_is_used_where_there_is_one(adata, key, prefix):
    points, groups = make_blobs(len(TYPES), 10, centers=4, random_state=1)
    adata.obsp[f"{prefix}connectivities"] = kneighbors_graph(points, 15)
    adata.uns[key or "neighbors"] = {
        "connectivities_key": f"{prefix}connectivities",
        "params": {"n_neighbors": 15},
    }
    tl.cluster(adata, 4, neighbors_key=key)
    assert adjusted_rand_score(groups, adata.obs["cheeger"]) == 1
    tl.cluster(adata, 3, use_rep="X_pca", key_added="again")
    assert adjusted_rand_score(TYPES, adata.obs["again"]) == 1


def test_a_copy_agrees_with_the_estimator(adata):
    copied = tl.cluster(adata, 4, use_rep="X", copy=True)
    assert "cheeger" not in adata.obs
    expected = CheegerClustering(4).fit_predict(adata.X)
    np.testing.assert_array_equal(copied.obs["cheeger"].astype(int), expected)


@pytest.mark.parametrize(
    "wrong", [{"use_rep": "X_umap"}, {"neighbors_key": "no"}, {"neighbors_key": "a", "n_pcs": 5}]
)
def test_a_wrong_key_is_named(adata, wrong):
    with pytest.raises((KeyError, ValueError), match=next(iter(wrong))):
        tl.cluster(adata, **wrong)
