"""Retrain a forest on tests like your own, and see whether it revises them better than GDI.

The counts are small, so that this takes seconds. Use hundreds of tests and trees in earnest.
"""

import qml

# Your own files would be read with qml.read_responses and qml.read_q_matrix.
mine = qml.simulate(n_attributes=3, n_items=15, n_persons=400, wrong=0.1, random_state=1)
responses, q = mine.responses, mine.q_matrix

model = qml.GDINA(q).fit(responses)
grid = qml.derive_grid(model, responses, tests=60)

training = qml.train(grid, method="rf-p", n_estimators=50, n_jobs=1)
print(training.scores[["qrr", "vrr"]], end="\n\n")

# A study draws other tests than training does, even from the same grid and seed.
study = qml.run_study(grid.replace(tests=20), {"retrained": training.model, "gdi": "gdi"}, n_jobs=1)
print(study.summary()[["qrr", "qrr_se", "changed"]].round(3), end="\n\n")

print(qml.QMatrixReviser(q, method=training.model).fit(responses).changes_)
