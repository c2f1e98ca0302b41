"""The first run after installing: while a command compiles one loop, another core does the rest."""

import atexit
import logging
import os
import subprocess
import sys

# This calls the loops of a fit, and then those of a thin sample's diagnosis.
_SMALL_JOB = """
import qml
test = qml.simulate(n_attributes=2, n_items=6, n_persons=20)
qml.GDINA(test.q_matrix).fit(test.responses).predict(test.responses)
"""


class CompilingAlongside(logging.StreamHandler):
    """Shows the line that says that qml is compiling, and sets a second process to it.

    Nothing waits for that process: a loop that it has finished is simply found in the cache.
    """

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        if (os.cpu_count() or 1) > 1:
            quiet = subprocess.DEVNULL
            command = [sys.executable, "-P", "-c", _SMALL_JOB]
            process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            atexit.register(process.wait)
            atexit.register(process.terminate)
