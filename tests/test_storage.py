"""The model file format."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import qml
from qml import storage
from qml.errors import InputError, LimitError, ModelFileError
from qml.schema import SCHEMAS, Schema

# Written by qml 0.1.0, with that release's results for its responses. Never write these again:
# they stand for the files that users hold.
VERSION_1 = Path(__file__).parent / "fixtures" / "version_1"


def strategies(q):
    return [q, q.set_axis(np.roll(q.columns, 1), axis=1)[q.columns]]


MODELS = {
    "GDINA": lambda q: qml.GDINA(q, {q.index[4]: "auto"}, "higher_order", prior=(2, 2)),
    "GDINA with skips": lambda q: qml.GDINA(
        q, "dina", [tuple(q.columns[:2])], missing="informative"
    ),
    "PartialMastery": qml.PartialMastery,
    "NIDA": qml.NIDA,
    "NIDA by MCMC": lambda q: qml.NIDA(q, method="mcmc", chain_length=60),
    "PolytomousDINA": qml.PolytomousDINA,
    "MultiStrategyDINA": lambda q: qml.MultiStrategyDINA(strategies(q), n_init=1),
    "MixDINA": lambda q: qml.MixDINA(strategies(q), n_init=1),
    "NPC": qml.NPC,
    "GNPC": qml.GNPC,
    "QMatrixReviser": lambda q: qml.QMatrixReviser(q, qml.GDI(0.9), locked=[q.index[0]]),
    "RFTIImputer": lambda q: qml.RFTIImputer(q, threshold=0.6, n_trees=3),
    "Cleaner": lambda q: qml.Cleaner(q, missing_codes=[9]),
    "Pipeline": lambda q: make_pipeline(qml.Cleaner(q), qml.GDINA(q)),
}


def results(model, X):
    methods = (getattr(model, name, None) for name in ("predict_proba", "predict", "transform"))
    return next(filter(None, methods))(X)


@pytest.fixture(scope="module")
def test():
    return qml.simulate(n_attributes=3, n_items=9, n_persons=200, missing_rate=0.1)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.skops"


@pytest.fixture
def saved(test, file):
    qml.save(qml.GDINA(test.q_matrix, n_init=1).fit(test.responses), file)
    return file


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_gives_the_same_results(test, file, name):
    X, model = test.responses, MODELS[name](test.q_matrix)
    qml.save(model.fit(X), file)
    loaded = qml.load(file)
    assert type(loaded) is type(model)
    assert vars(loaded).keys() == vars(model).keys()
    shuffled = X.iloc[::-1, ::-1]
    pd.testing.assert_frame_equal(results(loaded, shuffled), results(model, shuffled), rtol=1e-12)
    pd.testing.assert_frame_equal(results(clone(loaded).fit(X), X), results(model, X))


def test_every_public_estimator_is_tried():
    kinds = (getattr(qml, name) for name in qml.__all__)
    estimators = {
        kind.__name__
        for kind in kinds
        if isinstance(kind, type) and issubclass(kind, BaseEstimator) and hasattr(kind, "fit")
    }
    assert estimators <= {
        *MODELS,
        "GrowthGDINA",
        "QMatrixEstimator",
        "MasteryTracker",
        "ItemTagger",
    }


@pytest.mark.parametrize("n_groups", [2, 10])
def test_groups_are_stored(test, file, n_groups):
    X, groups = test.responses, [f"第{row % n_groups}班" for row in range(200)]
    model = qml.GDINA(test.q_matrix, diagnosis="plug_in").fit(X, groups=groups)
    qml.save(model, file)
    found, expected = (one.predict_proba(X, groups=groups) for one in (qml.load(file), model))
    pd.testing.assert_frame_equal(found, expected)


def test_growth_is_stored(test, file):
    before, after = qml.simulate_growth(test.q_matrix, n_persons=20).responses
    X = {"autumn": before, "spring": after}
    model = qml.GrowthGDINA(test.q_matrix).fit(X)
    qml.save(model, file)
    for copy in (qml.load(file), pickle.loads(pickle.dumps(model)), clone(model).fit(X)):
        assert vars(copy).keys() == vars(model).keys()
        pd.testing.assert_frame_equal(copy.summary(), model.summary())
        pd.testing.assert_frame_equal(copy.predict_change(X), model.predict_change(X))


@pytest.mark.parametrize(
    "items",
    [
        pd.Index([f"第{n}题 " for n in range(9)], name="题目"),
        pd.Index(range(101, 110)),
        pd.Index([1, "2", 3.5, *"abcdef"]),
        pd.CategoricalIndex(list("abcdefghi")),
        pd.Index(list("abcdefghi"), dtype="string"),
        pd.MultiIndex.from_product([["x", "y", "z"], [1, 2, 3]], names=["part", "number"]),
    ],
)
def test_labels_come_back_as_they_were(test, file, items):
    q = test.q_matrix.set_axis(items)
    qml.save(qml.GDINA(q), file)
    pd.testing.assert_frame_equal(qml.load(file).q, q)


def test_a_model_of_arrays_stays_one(test, file):
    X, q = test.responses.to_numpy(), test.q_matrix.to_numpy()
    model = qml.GDINA(q).fit(X)
    qml.save(model, file)
    np.testing.assert_array_equal(qml.load(file).predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("*.skops")), ids=lambda path: path.stem)
def test_files_of_version_1_keep_opening(path):
    X = pd.read_csv(VERSION_1 / "responses.csv", index_col=0)
    expected = pd.read_csv(path.with_suffix(".csv"), index_col=0)
    np.testing.assert_allclose(qml.load(path).predict_proba(X), expected, atol=1e-8)


def test_the_files_of_version_1_are_there():
    assert len(list(VERSION_1.glob("*.skops"))) == 3


def test_only_the_schemas_fields_are_written(saved):
    model = qml.load(saved)
    model.pupils = ["Li Lei"]
    qml.save(model, saved)
    assert not hasattr(qml.load(saved), "pupils")


def test_a_renamed_attribute_keeps_its_field(saved, monkeypatch):
    n_iter, schema = qml.load(saved).n_iter_, SCHEMAS["GDINA"]
    with monkeypatch.context() as patch:
        renamed = Schema(schema.fields | {"n_iter_": "n_steps_"}, schema.migrations)
        patch.setitem(SCHEMAS, "GDINA", renamed)
        assert qml.load(saved).n_steps_ == n_iter
        qml.save(qml.load(saved), saved)
    assert qml.load(saved).n_iter_ == n_iter


def test_a_migration_is_applied_once(file, monkeypatch):
    qml.save(qml.GDI(0.9), file)
    halve = Schema(migrations=[lambda fields: fields | {"cutoff": fields["cutoff"] / 2}])
    monkeypatch.setitem(SCHEMAS, "GDI", halve)
    qml.save(qml.load(file), file)
    assert qml.load(file).cutoff == 0.45


@pytest.mark.parametrize(
    "seed", [np.random.RandomState, np.random.default_rng, np.random.SeedSequence]
)
def test_a_random_state_goes_on_where_it_was(test, file, seed):
    model = qml.NIDA(test.q_matrix, "uniform", "mcmc", chain_length=20, random_state=seed(1))
    with pytest.warns(UserWarning):  # of such short chains
        qml.save(model.fit(test.responses), file)
        draws = [one.fit(test.responses).draws_ for one in (qml.load(file), model)]
    np.testing.assert_array_equal(*draws)


def test_metadata_requests_and_the_kind_of_output_are_kept(test, file):
    X, q = test.responses.to_numpy(), test.q_matrix.to_numpy()
    weights = np.arange(len(X)) % 3
    with config_context(enable_metadata_routing=True):
        model = qml.GDINA(q, weight_kind="counts").set_fit_request(sample_weight="counts")
        pipeline = make_pipeline(qml.Cleaner(q).set_output(transform="pandas"), model)
        qml.save(pipeline, file)
        loaded = qml.load(file).fit(X, counts=weights)
    assert loaded[-1].n_persons_ == weights.sum()
    assert isinstance(loaded[0].transform(X), pd.DataFrame)


DAMAGE = {
    "empty": lambda data: b"",
    "text": lambda data: b"item,A1\n1,1\n",
    "cut short": lambda data: data[: len(data) // 2],
    "overwritten": lambda data: data[:200] + bytes(len(data) // 2) + data[200 + len(data) // 2 :],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(saved, damage):
    saved.write_bytes(DAMAGE[damage](saved.read_bytes()))
    with pytest.raises(ModelFileError, match=r"model\.skops cannot be opened.*damaged"):
        qml.load(saved)


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path,)


def test_a_pickle_is_not_run(file):
    file.write_bytes(pickle.dumps(MakesAFolder(file.parent / "made")))
    with pytest.raises(ModelFileError):
        qml.load(file)
    assert not (file.parent / "made").exists()


def wrapped(model, version=storage.FORMAT_VERSION):
    return {"format": "qml", "version": version, "model": model}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LogisticRegression(), "not written by qml.save"),
        ({"model": None}, "not written by qml.save"),
        (wrapped(None, storage.FORMAT_VERSION + 1), "later release: upgrade"),
        (wrapped(["object", "FutureDINA", ["dict", []]]), "FutureDINA, which this release"),
        (wrapped(["object", "GDINA", ["dict", []], 99]), "later release: upgrade"),
        (wrapped(["object", "save", ["dict", []]]), "save, which this release"),
        (wrapped(LogisticRegression()), "LogisticRegression, which qml never stores"),
        (wrapped(["object", "GDINA", ["dict", []]]), "damaged or foreign"),
    ],
)
def test_a_foreign_or_later_file_is_refused(file, content, message):
    skops.io.dump(content, file)
    with pytest.raises(ModelFileError, match=message):
        qml.load(file)


def test_another_kind_of_archive_is_refused(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("sheet.xml", "<sheet/>")
    with pytest.raises(ModelFileError, match="damaged or foreign"):
        qml.load(file)


def test_a_file_past_the_size_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(storage, "MAX_FILE_BYTES", 1000)
    with pytest.raises(LimitError, match="unpacked"):
        qml.load(saved)


def test_a_missing_file_is_not_called_damaged(file):
    with pytest.raises(FileNotFoundError):
        qml.load(file)


def test_a_failed_save_keeps_the_earlier_file(saved):
    before = saved.read_bytes()
    with pytest.raises(InputError, match="cannot store a LogisticRegression"):
        qml.save(make_pipeline(LogisticRegression()), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
