"""Make the shipped RF-P, RF-L and RF-R. Run it from the root of the repository."""

import qml

if __name__ == "__main__":
    training = qml.train("published", "trained_models", checkpoint="checkpoints/published.sqlite")
    print(training.scores.to_string())
