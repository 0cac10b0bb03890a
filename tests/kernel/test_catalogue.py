import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest
from support import ROOT

from exact_relu import kernel
from exact_relu.kernel.catalogue import CLAIMS, RULES
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.judgement import Step


@pytest.mark.parametrize(("base", "listed"), [(Claim, CLAIMS), (Step, RULES)])
def test_everything_that_the_kernel_defines_is_listed_and_documented(base, listed):
    defined = {
        value.__struct_config__.tag
        for found in pkgutil.walk_packages(kernel.__path__, "exact_relu.kernel.")
        for value in vars(import_module(found.name)).values()
        if isinstance(value, type) and issubclass(value, base)
    }
    assert {tag for tag in defined if tag and tag.islower()} == set(listed)
    index = (ROOT / "docs" / "certificates.md").read_text(encoding="utf-8")
    assert [tag for tag in listed if f"`{tag}`" not in index] == []


def test_checking_imports_none_of_the_libraries_that_search_uses():
    program = (
        "import sys, exact_relu.cli as cli; cli.run(['check', *sys.argv[1:]]);"
        "print({'sympy', 'mpmath', 'numba', 'onnx'} & set(sys.modules))"
    )
    gallery = sorted((ROOT / "certificates").glob("*.json"))
    done = subprocess.run([sys.executable, "-c", program, *gallery], capture_output=True, text=True)
    assert "proved" in done.stdout
    assert done.stdout.endswith("set()\n")
