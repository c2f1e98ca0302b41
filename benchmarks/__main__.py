"""The one entry point: ``python -m benchmarks [SUBJECT | SUBJECT.STUDY [ARGUMENTS]]``.

A subject, such as ``speed``, runs all of its studies in turn. With neither, they are listed.
"""

import ast
import runpy
import subprocess
import sys
from pathlib import Path

STUDIES = {
    f"{path.parent.name}.{path.stem}": path
    for path in sorted(Path(__file__).parent.glob("*/[a-z]*.py"))
}
asked = sys.argv.pop(1) if sys.argv[1:] else None

if asked in STUDIES:
    runpy.run_module(f"benchmarks.{asked}", run_name="__main__", alter_sys=True)
elif names := [name for name, path in STUDIES.items() if path.parent.name == asked]:
    for name in names:  # each in a new process, so that none warms another's first call
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
else:
    for name, path in STUDIES.items():
        summary = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
        print(f"{name:<26}{summary.splitlines()[0]}")
    sys.exit(2 if asked else 0)
