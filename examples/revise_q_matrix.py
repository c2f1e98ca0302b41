"""Plant errors in a Q-matrix, let qml find them, and read the evidence for each change."""

import qml

test = qml.simulate(n_attributes=3, n_items=15, n_persons=1000, wrong=0.1, missing_rate=0.1)
X, expert_q = test.responses, test.q_matrix

# The expert is sure of one whole item and of one more entry.
reviser = qml.QMatrixReviser(expert_q, locked=["Item1", ("Item2", "A2")]).fit(X)

print("The review sheet")
print(reviser.review(X).round(3).to_string(index=False))

print("\nFit before and after")
print(reviser.compare(X).loc[["aic", "bic", "srmsr", "persons_diagnosed_differently"]].round(3))

print("\nWhat to expect on tests like this one")
print(reviser.support(X, n_tests=3).round(3).to_string())

print("\nThe share of entries right, which only a simulation can tell")
for name, q in (("expert", expert_q), ("revised", reviser.q_matrix_)):
    print(f"{name}: {qml.q_recovery(test.true_q_matrix, expert_q, q)['qrr']:.3f}")

print("\nThe first persons' probabilities of mastery")
print(reviser.predict_proba(X).head().round(2))
