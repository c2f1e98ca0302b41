"""Students skip what they cannot do: how much does each treatment of the gaps recover?"""

import qml

test = qml.simulate(
    n_persons=600,
    n_items=16,
    n_attributes=4,
    item_model="dina",
    quality="good",
    missing="mnar",
    missing_rate=0.4,
    random_state=0,
)
X, q = test.responses, test.q_matrix

model = qml.GDINA(q, item_model="dina").fit(X)
print(model.missing_reason_)

imputer = qml.RFTIImputer(q, n_trees=30).fit(X)
unfilled = imputer.unfilled_[imputer.threshold_]
print(f"RFTI chose the threshold {imputer.threshold_}, and left {unfilled:.1%} of cells missing.")

table = qml.gap_sensitivity(model, X, imputer=imputer)
print(f"\n{table['changes'].sum()} of {len(table)} diagnoses depend on the treatment, such as:")
print(table[table["changes"]].head().to_string())

truth = test.profiles.astype(str).agg("".join, axis=1)
print("\nWhole profiles right:")
for treatment in ("ignore", "wrong", "rfti", "default"):
    print(f"  {treatment:8}{(table[treatment] == truth).mean():.1%}")
