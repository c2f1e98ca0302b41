"""Checking and suggesting tags from the wording alone."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge

import qml
from qml.errors import DataWarning
from qml.wording.likeness import Space


class Topics:
    """An encoder that knows what the texts themselves do not show: each one's topic."""

    def __init__(self, topics):
        self.topics = topics

    def encode(self, texts):
        return [np.eye(4)[self.topics.get(text, 3)] + 0.1 for text in texts]


def gibberish(n_texts):
    letters = np.random.default_rng(1).choice(list("abcdefghijklmnopqrstuvwxyz"), (n_texts, 8))
    return ["".join(row) for row in letters]


@pytest.mark.parametrize("language", ["english", "chinese", "formulas"])
def test_a_misfiled_item_is_put_right_and_new_ones_are_tagged(bank, misfiled, language):
    q, texts = bank(language)
    tagger = qml.ItemTagger(misfiled(q)).fit(texts)
    assert tagger.q_matrix_.equals(q)
    assert (tagger.probabilities_ > 0.5).equals(q == 1)
    (row,) = tagger.suggestions_.itertuples()
    assert (row.item, row.status, row.suggested, row.expert) == ("Q0", "changed", *q.columns[:2])
    assert row.similar.count(f"({q.columns[0]})") == 3 and "Q0 " not in row.similar

    new_q, new_texts = bank(language, 6, seed=5)
    assert tagger.predict(new_texts).equals(new_q)
    together, alone = tagger.predict_proba(new_texts), tagger.predict_proba(new_texts[:1])
    assert np.allclose(together[:1], alone, atol=1e-5)


def test_a_right_matrix_stands(bank):
    q, texts = bank()
    tagger = qml.ItemTagger(q).fit(texts)
    assert tagger.informative_ and tagger.q_matrix_.equals(q) and tagger.suggestions_.empty


@pytest.mark.parametrize("kind", ["shuffled", "same", "numbered", "gibberish"])
def test_useless_wording_changes_nothing(bank, misfiled, kind):
    q, texts = bank()
    texts = {
        "shuffled": np.random.default_rng(0).permutation(texts),
        "same": ["See the figure."] * len(q),
        "numbered": [f"Item {number}" for number in range(len(q))],
        "gibberish": gibberish(len(q)),
    }[kind]
    with pytest.warns(DataWarning, match="no better than chance"):
        tagger = qml.ItemTagger(misfiled(q)).fit(texts)
    assert tagger.q_matrix_.equals(misfiled(q)) and tagger.suggestions_.empty
    with pytest.warns(DataWarning, match="guesses"):
        tagger.predict(["Find the area."])


def test_leaving_an_item_out_agrees_with_refitting():
    generator = np.random.default_rng(0)
    vectors, targets = generator.normal(size=(9, 5)), generator.normal(size=9)
    space = Space(vectors, vectors, n_items=7)
    for item in range(7):
        rest = np.arange(9) != item
        ridge = Ridge(fit_intercept=False).fit(vectors[rest], targets[rest])
        assert space.known.regression[item] @ targets == pytest.approx(ridge.predict(vectors)[item])


def test_texts_are_matched_by_name_and_order_does_not_matter(bank, misfiled):
    q, texts = bank()
    expected = qml.ItemTagger(misfiled(q)).fit(texts).probabilities_
    for given in (
        texts[::-1],
        texts.rename(str.lower).to_dict(),
        list(texts),
        texts.to_frame("题干"),
    ):
        assert qml.ItemTagger(misfiled(q)).fit(given).probabilities_.equals(expected)
    turned = qml.ItemTagger(misfiled(q).iloc[::-1, ::-1]).fit(texts).probabilities_
    assert np.allclose(turned.iloc[::-1, ::-1], expected, atol=1e-3)


def test_arrays_give_arrays(bank, misfiled):
    q, texts = bank()
    tagger = qml.ItemTagger(misfiled(q).to_numpy()).fit(list(texts))
    assert isinstance(tagger.q_matrix_, np.ndarray) and np.array_equal(tagger.q_matrix_, q)
    assert tagger.predict("Find the area of a 2 by 3 rectangle.").tolist() == [[1, 0, 0]]


def test_an_item_without_a_text_keeps_its_row_and_one_without_tags_gets_some(bank, misfiled):
    q, texts = bank()
    expert, texts["Q0"] = misfiled(q), None
    expert.loc["Q5"] = 0
    tagger = qml.ItemTagger(expert).fit(texts)
    assert tagger.q_matrix_.equals(misfiled(q))
    assert tagger.suggestions_[["item", "status"]].to_numpy().tolist() == [["Q5", "new"]]


def test_an_attribute_keeps_its_last_item(bank):
    q, texts = bank()
    q["rare"] = 0
    q.loc["Q0"] = [0, 0, 0, 1]
    assert qml.ItemTagger(q).fit(texts).q_matrix_.any().all()


def test_descriptions_speak_where_no_other_item_can():
    words = gibberish(30)
    q = pd.DataFrame(np.repeat(np.eye(3, dtype=int), 10, axis=0), columns=list("XYZ"))
    descriptions = {tag: " ".join(np.array(words)[q[tag] == 1]) for tag in q}
    assert qml.ItemTagger(q, descriptions=descriptions).fit(words).informative_
    with pytest.warns(DataWarning, match="no better than chance"):
        qml.ItemTagger(q).fit(words)


def test_an_encoder_finds_what_the_letters_do_not_show(bank, misfiled):
    q, _ = bank()
    texts = gibberish(len(q) + 1)
    encoder = Topics({text: index % 3 for index, text in enumerate(texts)})
    tagger = qml.ItemTagger(misfiled(q), encoder).fit(texts[:-1])
    assert tagger.q_matrix_.equals(q)
    assert tagger.predict(texts[-1:]).to_numpy().tolist() == [[1, 0, 0]]


def test_a_sentence_encoder_knows_synonyms(bank, tmp_path):
    pytest.importorskip("sentence_transformers", reason="needs the extra text")
    q, texts = bank()
    tagger = qml.ItemTagger(q, "sentence-transformers/all-MiniLM-L6-v2").fit(texts)
    qml.save(tagger, tmp_path / "tagger.skops")
    tags = qml.load(tmp_path / "tagger.skops").predict(["What velocity has a locomotive?"])
    assert tags.idxmax(axis=1).tolist() == ["speed"]
    with pytest.raises(qml.InputError, match="cannot be loaded"):
        qml.ItemTagger(q, tmp_path).fit(texts)


def test_a_missing_extra_is_named(bank, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    q, texts = bank()
    with pytest.raises(qml.InputError, match=r"qml-cdm\[text\]"):
        qml.ItemTagger(q, "a-model").fit(texts)


def test_a_saved_tagger_and_a_clone_give_the_same(bank, misfiled, tmp_path):
    q, texts = bank()
    tagger = qml.ItemTagger(misfiled(q), descriptions={"area": "of rectangles"}).fit(texts)
    qml.save(tagger, tmp_path / "tagger.skops")
    for other in qml.load(tmp_path / "tagger.skops"), clone(tagger).fit(texts):
        assert other.probabilities_.equals(tagger.probabilities_)
        assert other.suggestions_.equals(tagger.suggestions_)
        assert other.suggest(texts[:3]).equals(tagger.suggest(texts[:3]))


def test_fitting_again_forgets_the_earlier_texts(bank):
    (q, texts), (_, chinese) = bank(), bank("chinese")
    assert qml.ItemTagger(q).fit(texts).fit(chinese).predict(chinese[:3]).equals(q[:3])


def test_the_notebook_view_keeps_texts_as_text(bank, misfiled):
    q, texts = bank()
    texts["Q0"] += " <b>cm</b>"
    tagger = qml.ItemTagger(misfiled(q))
    assert "ItemTagger" in tagger._repr_html_()
    view = tagger.fit(texts)._repr_mimebundle_()["text/html"]
    assert "changes the tags of 1 of 48 items" in view and "&lt;b&gt;cm" in view


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (None, "no wording"),
        ("one text", "must be a Series"),
        (["a", "b"], "2 entries for 48 items"),
        ({"X1": "a", "X2": "b"}, "Give the same names"),
        (pd.Series(["a", "b"], ["Q1", "q1"]), "more than one entry"),
        ({"Q1": "a"}, "at least two items"),
    ],
)
def test_unusable_texts_are_refused_with_the_cause(bank, texts, message):
    with pytest.raises(qml.InputError, match=message):
        qml.ItemTagger(bank()[0]).fit(texts)


def test_a_misspelled_name_is_pointed_out(bank):
    q, texts = bank()
    with pytest.warns(DataWarning, match="nothing for item 'Q1', and names 'Q 1'"):
        qml.ItemTagger(q).fit(texts.rename({"Q1": "Q 1"}))
