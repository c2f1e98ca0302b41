"""How well and how quickly the tracker predicts the next answer of new persons in a real log.

python -m benchmarks tracking.next_answer [FOLDER] [--pybkt PYTHON [--starts N]]

The folder has train.csv, test.csv and skills.csv. PYTHON is an interpreter that has pyBKT.
"""

import argparse
import subprocess
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_table
from qml.simulation.recovery import calibration_error


def main(folder: Path, pybkt: Path | None, starts: int) -> None:
    train, test, q = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test", "skills"))
    qml.MasteryTracker(q).fit(train[:500])  # compiles
    start = time.process_time()
    tracker = qml.MasteryTracker(q).fit(train)
    seconds, predicted = time.process_time() - start, tracker.predict_log(test)
    row = {
        "AUC": f"{roc_auc_score(test['correct'], predicted):.4f}",
        "log loss": f"{log_loss(test['correct'], predicted):.4f}",
        "calibration error": f"{calibration_error(predicted, test['correct']):.4f}",
        "fit, s": f"{seconds:.1f}",
    }
    state = max(tracker.states(test).values(), key=lambda state: state["person"][0])
    item = test["item_id"].iloc[0]
    calls = {"update": lambda: tracker.update(state, item, 1), "read": lambda: tracker.read(state)}
    for name, call in calls.items():
        times = timeit.repeat(call, timer=time.process_time, number=200)
        row[f"{name}, ms"] = f"{np.median(times) / 200 * 1000:.3f}"
    if pybkt:
        command = [pybkt, Path(__file__).with_name("_pybkt.py"), folder, str(starts)]
        seconds, auc = map(float, subprocess.check_output(command, text=True).split())
        row |= {"pyBKT: AUC": f"{auc:.4f}", "pyBKT: fit, s": f"{seconds:.1f}"}
    print_table([row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path, nargs="?", default=SHARED / "logs" / "assistments09")
    parser.add_argument("--pybkt", type=Path)
    parser.add_argument("--starts", type=int, default=5, help="pyBKT's default is 5")
    main(**vars(parser.parse_args()))
