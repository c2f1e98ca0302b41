"""A tutoring loop: ask what tells most, take the answer, and keep the pupil's state as JSON."""

import json

import numpy as np
import pandas as pd

import qml

last_month = qml.simulate_practice(n_persons=300, n_attributes=3, n_items=60, learning="sudden")
q = last_month.q_matrix
tracker = qml.MasteryTracker(q).fit(last_month.log.drop(columns="timestamp"))

generator = np.random.default_rng(1)
knows = pd.Series({"A1": True, "A2": False, "A3": False})  # hidden from the tutor
database = {"Mei": json.dumps(tracker.new_state())}
today = []

for turn in range(1, 31):
    state = json.loads(database["Mei"])
    mastery = tracker.read(state)["probability"]
    to_practise = [skill for skill, probability in mastery.items() if probability < 0.95]
    if not to_practise:
        break
    # With sure=1, a skill that is surely not mastered is still asked, since practice teaches it.
    item = qml.next_items(
        tracker, state, attributes=to_practise, sure=1, randomness=0.2, random_state=generator
    ).iloc[0, 0]

    needs = q.loc[item] == 1
    correct = int(generator.random() < (0.9 if knows[needs].all() else 0.2))
    knows |= needs & (generator.random(len(knows)) < 0.15)

    state = tracker.update(state, item, correct)
    database["Mei"] = json.dumps(state)
    today.append({"user_id": "Mei", "item_id": item, "correct": correct})
    now = "  ".join(f"{skill} {p:.2f}" for skill, p in tracker.read(state)["probability"].items())
    print(f"{turn:2}  {item:7} {'right' if correct else 'wrong'}  {now}")

print("Mei truly knows:", ", ".join(knows.index[knows]))
tracker.partial_fit(pd.DataFrame(today))  # at night, the items learn from the day's log
