"""The one entry point: ``python -m benchmarks [STUDY [ARGUMENTS]]``. Alone, it lists them."""

import ast
import runpy
import sys
from pathlib import Path

STUDIES = {
    f"{path.parent.name}.{path.stem}": path
    for path in sorted(Path(__file__).parent.glob("*/[a-z]*.py"))
}

if sys.argv[1:] and sys.argv[1] in STUDIES:
    runpy.run_module(f"benchmarks.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)
else:
    for name, path in STUDIES.items():
        summary = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
        print(f"{name:<26}{summary.splitlines()[0]}")
    sys.exit(2 if sys.argv[1:] else 0)
