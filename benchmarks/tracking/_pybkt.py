"""Run by `next_answer` under a Python that has pyBKT: its processor time and its AUC."""

import os
import sys
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    from pyBKT.models import Model
    from sklearn.metrics import roc_auc_score

    folder, n_starts = Path(sys.argv[1]), int(sys.argv[2])
    skills = pd.read_csv(folder / "skills.csv").rename(columns={"skill": "skill_name"})
    train, test = (
        pd.read_csv(folder / name).reset_index(names="order_id").merge(skills)
        for name in ("train.csv", "test.csv")
    )
    model, start = Model(seed=0, num_fits=n_starts, parallel=False), sum(os.times()[:4])
    model.fit(data=train)
    seconds = sum(os.times()[:4]) - start
    lines = model.predict(data=test).groupby("order_id")[["correct", "correct_predictions"]].mean()
    print(seconds, roc_auc_score(lines["correct"], lines["correct_predictions"].fillna(0.5)))
