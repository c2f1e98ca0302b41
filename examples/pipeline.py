"""Cleaning and diagnosis as a scikit-learn Pipeline, with the model chosen by cross-validation."""

import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline

import qml

test = qml.simulate(
    n_persons=900, n_attributes=3, item_model="dina", missing_rate=0.05, random_state=0
)
recorded = test.responses.fillna(9)  # as exported, with 9 for a missing answer
this_year, next_year = recorded[:800], recorded[800:]

q = test.q_matrix
pipeline = Pipeline([("clean", qml.Cleaner(q, missing_codes=[9])), ("model", qml.GDINA(q))])

# A model's score is the mean log-likelihood of the persons that were held out.
search = GridSearchCV(
    pipeline,
    {"model__item_model": ["dina", "dino", "acdm", "gdina"]},
    cv=KFold(5, shuffle=True, random_state=0),
).fit(this_year)
scores = pd.DataFrame(search.cv_results_)[["param_model__item_model", "mean_test_score"]]
print(scores.to_string(index=False))
print("Chosen:", search.best_params_["model__item_model"], "(the truth is dina)")

qml.save(search.best_estimator_, "pipeline.skops")
mastery = qml.load("pipeline.skops").predict(next_year)
right = (mastery == test.profiles[800:]).to_numpy().mean()
print(f"Next year, {right:.0%} of the verdicts match the simulated truth.")
