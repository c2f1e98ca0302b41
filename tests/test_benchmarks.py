"""The studies run outside the tests, so nothing else would notice that one no longer loads."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="some studies read the peak memory of Unix")
def test_every_listed_study_loads():
    studies = [line.split()[0] for line in python("-m", "benchmarks").stdout.splitlines()]
    assert "speed.fits" in studies
    loading = python("-c", "; ".join(f"import benchmarks.{study}" for study in studies))
    assert loading.returncode == 0, loading.stderr
