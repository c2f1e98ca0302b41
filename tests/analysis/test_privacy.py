"""What is passed around with the results names no pupil, and gives away no key."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import qml


@pytest.mark.parametrize("wrap", [lambda c: c, lambda c: make_pipeline(c, qml.GDINA(c.q, "dina"))])
def test_saved_cleaner_names_nobody(X, q, tmp_path, wrap):
    X = X.astype(float).rename(index={"001": "Wang Fang"}).assign(name="Li Lei")
    X.iloc[0, 2:10] = np.nan
    model = wrap(cleaner := qml.Cleaner(q)).fit(X)
    qml.save(model, tmp_path / "model.skops")
    with zipfile.ZipFile(tmp_path / "model.skops") as archive:
        stored = b"".join(map(archive.read, archive.namelist())) + pickle.dumps(model)
    for name in ("Wang Fang", "Li Lei"):
        assert name.encode() not in stored and name.encode("utf-32-le") not in stored
    assert "Wang Fang" in cleaner.log_["name"].tolist()


@pytest.mark.parametrize("call", [["check"], ["fit"], ["analyze", "--method", "none"]])
def test_only_the_model_holds_the_key(command, X, q, tmp_path, monkeypatch, call):
    monkeypatch.chdir(tmp_path)
    X.replace({1: "secret", 0: "other"}).to_csv("x.csv")
    q.to_csv("q.csv")
    pd.Series("secret", q.index, name="key").to_csv("key.csv")
    assert command(*call, "x.csv", "q.csv", "--key", "key.csv", "--out", "out").status == 0
    assert not [path for path in (tmp_path / "out").iterdir() if b"secret" in path.read_bytes()]
    settings = json.loads((tmp_path / "out" / "record.json").read_text())["settings"]
    assert settings.get("key", True) is True
