"""Whether the default reviser, its sheet and qml.analyze leave alone what is right.

    python -m benchmarks revision.restraint [--parts NAMES] [--seed N] [FOLDER]

idle      real tests whose Q-matrix also lists formats and processes, drawn at random
sheet     the length of the review sheet of a right simulated Q-matrix
analyze   the planted errors of the clear tests that the reviser repairs, and that analyze does
published the items of whole published tests that the reviser changes, and that analyze does
"""

import argparse
import warnings
from collections.abc import Iterator
from itertools import groupby, islice, product
from pathlib import Path
from typing import Any

import numpy as np

import qml
from benchmarks.inputs import FILES, SHARED
from benchmarks.markdown import print_table
from benchmarks.revision.planted import CLEAR, FAINT, UNSEEN, cases, revise

_MOST_ENTRIES = 200  # of the tests that are given idle attributes


def idle(folder: Path, seed: int) -> Iterator[dict]:
    generator = np.random.default_rng(seed)
    unspoiled = (case for case in cases(folder, seed) if case.kind == "published")
    short = [case for case in unspoiled if case.expert.size <= _MOST_ENTRIES]
    for name, keeps_skills in {"beside the skills": True, "in their place": False}.items():
        changed = []
        for case in short:
            n_items = len(case.expert)
            formats = np.eye(3, dtype=int)[generator.permutation(n_items) % 3]
            processes = np.column_stack([generator.permutation(n_items) % 3 == 0 for _ in range(2)])
            q = np.hstack([case.expert] * keeps_skills + [formats, processes])
            changed.append((revise("forest", case._replace(expert=q)) != q).mean())
        shares = {"Entries changed": f"{np.mean(changed):.1%}", "Most": f"{max(changed):.1%}"}
        yield {"Idle attributes": name, "Tests": len(changed), **shares}


def sheet(folder: Path, seed: int) -> Iterator[dict]:
    designs = product([300, 1000, 3000], ["low", "medium", "high"], ["gdina", "mixed"], range(3))
    lengths = []
    for number, (n_persons, quality, item_model, _) in enumerate(designs):
        settings = {"n_persons": n_persons, "quality": quality, "item_model": item_model}
        test = qml.simulate(n_attributes=3, n_items=18, random_state=[seed, number], **settings)
        reviser = qml.QMatrixReviser(test.q_matrix).fit(test.responses)
        lengths.append(len(reviser.review(test.responses)))
    yield {"Tests": len(lengths), "Mean rows": f"{np.mean(lengths):.2f}", "Most": max(lengths)}


def analyze(folder: Path, seed: int) -> Iterator[dict]:
    totals = {"mistagged": np.zeros(3, int), "flipped": np.zeros(3, int)}
    for (_, kind), alike in groupby(cases(folder, seed, CLEAR), lambda case: case[:2]):
        for case in islice(alike, 2 * (kind in totals)):
            made = qml.analyze(case.responses, case.expert).revised.q_matrix.to_numpy()
            wrong = [(q != case.published).sum() for q in (revise("forest", case), made)]
            before = (case.expert != case.published).sum()
            totals[kind] += before, before - wrong[0], before - wrong[1]
    for kind, counts in totals.items():
        names = "Wrong entries", "Repaired by the reviser", "By `analyze`"
        yield {"Mistakes": kind, **dict(zip(names, counts, strict=True))}


def published(folder: Path, seed: int) -> Iterator[dict]:
    def row(name: str, file: str = FILES[0], q_file: str = FILES[1], **options: Any) -> dict:
        X = qml.read_responses(folder / name / file)
        q = qml.read_q_matrix(folder / name / q_file)
        sheet = qml.analyze(X, q, random_state=seed, **options).revised.entry_sheet
        proposed = sheet[sheet["status"].isin(["proposed", "waiting"])]
        return {
            "Test": f"{name}/{file}, {q_file}",
            "Items proposed": proposed["item"].nunique(),
            "Made": proposed.query("accept == 'yes'")["item"].nunique(),
            "Rows on the sheet": len(sheet),
        }

    yield from map(row, f"{CLEAR} {FAINT} {UNSEEN}".split())
    yield row("pisa12_deu", "scores.csv", max_score=2)
    yield row("timss07_g8_rus", q_file="q_matrix_topic.csv")
    yield row("probability_prepost", occasions="occasion", groups="instruction")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (idle, sheet, analyze, published)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED / "data")
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        for name in arguments.parts.split(","):
            print_table(parts[name](arguments.folder, arguments.seed))
