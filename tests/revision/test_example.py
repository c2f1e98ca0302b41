import runpy
from pathlib import Path


def test_the_example_improves_on_the_expert():
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "revise_q_matrix.py"))
    truth, candidates = names["test"].true_q_matrix, (names["expert_q"], names["reviser"].q_matrix_)
    before, after = ((q != truth).to_numpy().sum() for q in candidates)
    assert after < before
