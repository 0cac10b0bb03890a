"""Count lines of code, which leaves out blank lines, comments and docstrings.

With no argument, print each part of the kernel. With certificates, print what checking each loads.
"""

import ast
import subprocess
import sys
from pathlib import Path

KERNEL = Path(__file__).parents[1] / "exact_relu" / "kernel"

_CHECK = """
import sys, exact_relu as xr
xr.check(sys.argv[1])
for name, module in sys.modules.items():
    if name.startswith("exact_relu.kernel"):
        print(module.__file__)
"""


def code_lines(path: Path) -> int:
    text = path.read_text(encoding="utf-8")
    docstrings = {
        line
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        for line in range(node.lineno, node.end_lineno + 1)
    }
    lines = enumerate(map(str.strip, text.splitlines()), 1)
    return sum(1 for number, line in lines if line[:1] not in "#" and number not in docstrings)


def lines_loaded(certificate) -> int:
    paths = subprocess.check_output([sys.executable, "-c", _CHECK, certificate], text=True)
    return sum(code_lines(Path(path)) for path in paths.splitlines())


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, lines_loaded(name))
    if not sys.argv[1:]:
        folders = sorted(path.parent.name for path in KERNEL.glob("*/__init__.py"))
        for part in ["*.py", *(f"{folder}/*.py" for folder in folders), "**/*.py"]:
            print(part, sum(map(code_lines, KERNEL.glob(part))))
