"""Regenerate docs/spec/limits.md from the kernel's own limits."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PATH = ROOT / "docs" / "spec" / "limits.md"
HEAD = """# Limits

Past a limit, a job is refused or ends undecided, with a message that names it. A few limits
instead say where the kernel changes its method, such as from exact to rounded numbers. Besides
these, a file has at most 2 GB, and a job ends undecided after `--timeout`, by default 600 s.
"""


def page() -> str:
    lines = [HEAD.rstrip()]
    source = (ROOT / "exact_relu" / "kernel" / "limits.py").read_text(encoding="utf-8")
    for title, value, meaning in re.findall(r"^(?:# (.*)|MAX_\w+ = (.*)  # (.*))$", source, re.M):
        if title:
            lines += ["", f"## {title}", "", "| What | Limit |", "|---|---|"]
        else:
            number = value.replace("**", "^").replace("_", ",").replace("*", "x")
            lines.append("| {} | {} |".format(meaning.replace("|", "\\|"), number))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
