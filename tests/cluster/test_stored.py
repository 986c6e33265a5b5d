"""What cheeger 0.1.0 saved is in `stored/`. Never write those files again."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from click.testing import CliRunner
from sklearn.base import clone

from cheeger import CheegerClustering
from cheeger.cli import main

STORED = Path(__file__).parent / "stored"
POINTS, CLUSTERS = np.load(STORED / "points.npy"), np.load(STORED / "clusters.npy")


def opened(name):
    return pickle.loads((STORED / name).read_bytes())


def test_a_released_model_opens_whole():
    model = opened("model.pickle")
    np.testing.assert_array_equal(model.labels_, CLUSTERS)
    np.testing.assert_array_equal(model.predict(POINTS + 0.01), CLUSTERS)
    assert (model.n_clusters_, model.n_neighbors_, model.n_features_in_) == (2, 32, 3)
    assert (model.objective, model.max_clusters, model.objective_value_) == ("cheeger", 30, 0)
    assert model.affinity_matrix_.nnz == 4590
    assert not model.set_aside_.any()
    assert model.to_dict()["sizes"] == [60, 60]
    np.testing.assert_array_equal(clone(model).fit_predict(POINTS), CLUSTERS)


@pytest.mark.parametrize("place", range(4))
def test_each_kind_of_released_model_opens_and_saves_again(place):
    model, rows, predicted, summary = opened("variants.pickle")[place]
    for each in model, pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(each.predict(rows), predicted)
        now, then = each.to_dict(), dict(summary)
        assert (then.pop("evidence") or {}).items() <= (now["evidence"] or {}).items()
        assert then.items() <= now.items()


@pytest.mark.parametrize("saved", ["clusters.npy", "clusters.csv"])
def test_released_clusters_label_new_rows(saved, tmp_path):
    np.save(new := tmp_path / "new.npy", POINTS[::-1] + 0.01)
    line = ["cluster", STORED / "points.npy", "--saved", STORED / saved, "--metric", "euclidean"]
    result = CliRunner().invoke(main, map(str, [*line, "--predict", new, tmp_path / "out.npy"]))
    assert result.exit_code == 0, result.output
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), CLUSTERS[::-1])


@pytest.mark.parametrize("wrap", [np.array, scipy.sparse.csr_array])
def test_a_pickle_names_only_the_estimator_and_numpy(wrap):
    class Strict(pickle.Unpickler):
        def find_class(self, module, name):
            assert module.startswith("numpy") or name == "CheegerClustering"
            return super().find_class(module, name)

    model = CheegerClustering("auto").fit(wrap(POINTS))
    restored = Strict(io.BytesIO(pickle.dumps(model))).load()
    assert restored.to_dict() == model.to_dict()
    assert (restored.affinity_matrix_ != model.affinity_matrix_).nnz == 0
    np.testing.assert_array_equal(restored.predict(POINTS), model.labels_)


def test_a_later_format_is_refused():
    state = CheegerClustering().__getstate__() | {"version": 99}
    with pytest.raises(ValueError, match="Upgrade cheeger"):
        CheegerClustering().__setstate__(state)
