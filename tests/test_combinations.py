"""Every feature with every design, at default settings. ``pytest -s`` prints the matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import LimitError
from qml.models.posterior import NEEDS_PROFILES

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@dataclass(frozen=True)
class Design:
    """Two groups. The second is stronger, but finds the first item harder than it should."""

    model: str = "GDINA"
    n_attributes: int = 3
    max_score: int = 1
    has_weights: bool = False
    has_clusters: bool = False
    fits_groups: bool = False

    @cached_property
    def q(self):
        size = self.n_attributes
        pairs = np.eye(size, dtype=int) + np.roll(np.eye(size, dtype=int), 1, axis=1)
        entries = np.vstack([*[np.eye(size, dtype=int)] * 4, pairs])
        return pd.DataFrame(entries).rename(index="i{}".format, columns="a{}".format)

    @property
    def settings(self):
        clusters = {"cluster_size": 10, "cluster_spread": 0.2} if self.has_clusters else {}
        return {"max_score": self.max_score, "quality": "good", "n_persons": 200} | clusters

    @property
    def scoring(self):
        return {"max_score": self.max_score} if self.max_score > 1 else {}

    @cached_property
    def study(self):
        return qml.simulate_groups(
            self.q, {"a": -0.4, "b": 0.4}, dif={"i0": -0.35}, **self.settings
        )

    @property
    def X(self):
        return self.study.responses

    @property
    def weights(self):
        return np.resize([1, 2, 3], 400) if self.has_weights else None

    def clusters(self, study):
        return study.clusters if self.has_clusters else None

    @cached_property
    def fitted(self):
        groups = self.study.groups if self.fits_groups else None
        model = getattr(qml, self.model)(self.q, **self.scoring)
        return model.fit(self.X, sample_weight=self.weights, groups=groups)

    @property
    def comparing(self):
        """The weights are left out: a diagnostic takes those of the fit."""
        return self.fitted, self.X, self.study.groups, None, self.clusters(self.study)


EVERYTHING = {"max_score": 2, "has_weights": True, "has_clusters": True, "fits_groups": True}
DESIGNS = {
    "plain": Design(),
    "partial credit": Design(max_score=2),
    "weights": Design(has_weights=True),
    "clusters": Design(has_clusters=True),
    "groups": Design(fits_groups=True),
    "all four": Design(**EVERYTHING),
    "bank": Design(n_attributes=17),
    "bank, all four": Design(n_attributes=17, **EVERYTHING),
    "degrees, all four": Design("PartialMastery", **EVERYTHING),
}


def rates(design, folder):
    table = qml.mastery_rates(*design.comparing).set_index(["group", "attribute"])["rate"]
    whole = qml.attribute_table(design.fitted, design.X)["mastery_rate"]
    np.testing.assert_allclose((table["a"] + table["b"]) / 2, whole, atol=0.01)


def differences(design, folder):
    table = qml.mastery_differences(*design.comparing)
    assert table["difference"].mean() == pytest.approx(0.3, abs=0.1)
    assert (table["upper"] - table["lower"]).between(0.1, 0.5).all()


def dif(design, folder):
    table = qml.dif(*design.comparing)
    assert table["p_value"].idxmin() == "i0"
    assert table.loc["i0", "flagged"]
    assert table["flagged"].sum() <= 2  # the false discovery rate lets one in ten tests add a flag
    assert table.loc["i0", "favours"] == "a"


def growth(design, folder):
    study = qml.simulate_growth(design.q, learning={"a": 0.2, "b": 0.6}, **design.settings)
    given = {"groups": study.groups, "clusters": design.clusters(study)}
    model = qml.GrowthGDINA(design.q, **design.scoring)
    model.fit(study.responses, sample_weight=design.weights, **given)
    assert model.differences()["difference"].mean() == pytest.approx(0.6 * 0.4, abs=0.08)
    qml.save(model, folder / "growth.skops")
    loaded, few = qml.load(folder / "growth.skops"), [table[:5] for table in study.responses]
    pd.testing.assert_frame_equal(loaded.differences(), model.differences())
    pd.testing.assert_frame_equal(loaded.predict_proba(few)[1], model.predict_proba(few)[1])


def item_fit(design, folder):
    table = qml.item_fit(design.fitted, design.X)
    np.testing.assert_allclose(table["expected_score"], table["mean_score"], atol=0.08)
    assert table["rmsea"].median() < 0.1


def predicted_responses(design, folder):
    predicted = design.fitted.predict_responses(design.X)
    np.testing.assert_allclose(predicted.mean(), design.X.mean() / design.max_score, atol=0.05)
    assert design.fitted.transform(design.X).equals(design.fitted.predict_proba(design.X))


def revision(design, folder):
    expert = design.q.copy()
    expert.loc["i1"] = np.roll(expert.loc["i1"], 1)
    groups = design.study.groups if design.fits_groups else None
    reviser = qml.QMatrixReviser(expert, **design.scoring)
    doubts = abs(
        reviser.fit(design.X, sample_weight=design.weights, groups=groups).probabilities_ - expert
    )
    assert doubts.max(axis=1).idxmax() == "i1"


def saving_and_scoring(design, folder):
    qml.save(design.fitted, folder / "model.skops")
    found = qml.diagnose(qml.load(folder / "model.skops"), design.X[:5])
    expected = design.fitted.predict_proba(design.X[:5])
    np.testing.assert_allclose(found.filter(like="_probability"), expected)


def imputed_draws(design, folder):
    gaps = design.X.mask(np.random.default_rng(0).random(design.X.shape) < 0.2)
    filled = pd.concat(qml.impute_draws(design.fitted, gaps, 2))
    np.testing.assert_allclose(filled.mean(), design.X.mean(), atol=0.06 * design.max_score)


def advice(design, folder):
    assert "merge" not in qml.check_attributes(design.fitted, design.X)["suggestion"].tolist()


def discovery(design, folder):
    found = qml.QMatrixEstimator(3, **design.scoring).fit(design.X, sample_weight=design.weights)
    singles = found.probabilities_.head(12).idxmax(axis=1).to_numpy().reshape(4, 3)
    assert (singles == singles[-1]).mean() > 0.9
    assert len(set(singles[-1])) == 3


FEATURES = [
    *(rates, differences, dif, growth, item_fit, predicted_responses, revision),
    *(saving_and_scoring, imputed_draws, advice, discovery),
]
# These features take no fitted model, so the design with another model would only repeat one.
OF_THE_DATA = (growth, revision, discovery)


def applies(feature, name):
    design = DESIGNS[name]
    if feature in (advice, discovery) and design.n_attributes > 3:
        return False
    return design.model == "GDINA" or feature not in OF_THE_DATA


@pytest.fixture(scope="module")
def matrix():
    table = pd.DataFrame("", [feature.__name__ for feature in FEATURES], list(DESIGNS))
    yield table
    print("", table.to_string(), sep="\n")


@pytest.mark.parametrize(
    ("feature", "name"),
    [(feature, name) for name in DESIGNS for feature in FEATURES if applies(feature, name)],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_feature_works_with_a_design(feature, name, matrix, tmp_path):
    matrix.loc[feature.__name__, name] = "FAILS"
    feature(DESIGNS[name], tmp_path)
    matrix.loc[feature.__name__, name] = "works"


REFUSED = {
    "profiles": lambda bank: bank.fitted.predict_profile(bank.X),
    "likelihood": lambda bank: bank.fitted.score(bank.X),
    "m2": lambda bank: bank.fitted.fitted_.over_profiles("m2"),
    "standard errors": lambda bank: bank.fitted.parameter_tables(bank.X),
    "likelihood ratio": lambda bank: qml.dif(*bank.comparing, method="lr"),
    "structure": lambda bank: qml.GDINA(bank.q, structure=[("a0", "a1")]).fit(bank.X),
    "informative skips": lambda bank: qml.GDINA(bank.q, missing="informative").fit(bank.X),
    "plug in": lambda bank: qml.GDINA(bank.q, diagnosis="plug_in").fit(bank.X),
    "baselines": lambda bank: qml.QMatrixReviser(bank.q, "gdi").fit(bank.X),
    "simulation": lambda bank: qml.derive_grid(bank.fitted, bank.X),
    "imputer": lambda bank: qml.RFTIImputer(bank.q).fit(bank.X),
}


@pytest.mark.parametrize("need", NEEDS_PROFILES)
def test_what_needs_every_profile_is_refused_by_name(need):
    with pytest.raises(LimitError) as refusal:
        REFUSED[need](DESIGNS["bank"])
    assert str(refusal.value).startswith(NEEDS_PROFILES[need])
    assert "which an item bank" in str(refusal.value)
