"""Users' own revisers, some of them badly behaved. Studies load them by ``revisers.py:Name``."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np


class Guesser:
    def revise(self, task):
        return np.random.default_rng(task.seed).integers(2, size=task.q.shape)


class Vandal:
    calls = 0

    def revise(self, task):
        task.q[:], task.scores[:] = 1, 0
        self.calls += 1
        assert self.calls == 1
        return task.q


class Picky:
    def revise(self, task):
        if len(task.q) == 9:
            raise ValueError("=too short")
        return task.q


class Fatal:
    """Ends its process on every test of nine items."""

    def revise(self, task):
        return os._exit(1) if len(task.q) == 9 else task.q


@dataclass
class Logged:
    """Notes each call in a file, and ends its process at one of them."""

    log: str = "calls.txt"
    fatal_call: int = 0

    def revise(self, task):
        with Path(self.log).open("a") as log:
            print(task.seed, os.getpid(), file=log)
        calls = Path(self.log).read_text().splitlines()
        if 0 < self.fatal_call <= len(calls):
            try:
                Path(f"{self.log}.died").touch(exist_ok=False)
            except FileExistsError:
                return task.q
            os._exit(9)
        return task.q


dies_once = Logged(fatal_call=5)
