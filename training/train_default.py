"""Make the shipped default forest. Run it from the root of the repository; it resumes if killed."""

import qml

if __name__ == "__main__":
    training = qml.train(
        "default",
        "trained_models/forest.skops",
        afresh=True,
        checkpoint="checkpoints/default.sqlite",
    )
    print(training.scores.to_string())
