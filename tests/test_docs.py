"""The examples in the manual and in docstrings are run, and must print what they show."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import pytest
from count_lines import code_lines, lines_loaded
from support import ROOT, shared

import exact_relu as xr

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
LINK = re.compile(r"\]\(([\w./#-]*(?:\.\w+|/|#[\w-]+))\)")
FENCE = re.compile(r"^```(\w+)(?: title=\"(.+?)\")?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def files_with(marker, paths):
    found = [path for path in sorted(paths) if re.search(marker, path.read_text(encoding="utf-8"))]
    return [str(path.relative_to(ROOT)) for path in found]


@pytest.mark.filterwarnings("ignore:.*(TorchScript-based|will be removed):DeprecationWarning")
@pytest.mark.parametrize(
    "page", files_with("```(pycon|console)", [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
)
def test_a_page_prints_what_it_shows(page, certify):
    names, text = {}, (ROOT / page).read_text(encoding="utf-8")
    if ">>> import torch" in text:
        pytest.importorskip("torch", reason="PyTorch is not installed")
    for index, (language, title, body) in enumerate(FENCE.findall(text)):
        if title:
            Path(title).write_text(body, encoding="utf-8")
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, f"{page}-{index}", page, 0)
            report = []
            doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False)
            assert not report, "".join(report)
            names = test.globs
        elif language == "console":
            for example in re.split(r"^\$ certify ", body, flags=re.MULTILINE)[1:]:
                command, shown = example.split("\n", 1)
                outcome = certify(*shlex.split(command))
                complaints = re.findall(r"^certify: .*\n", outcome.err, re.MULTILINE)
                printed = outcome.out + "".join(complaints)
                assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_resolve():
    links = [
        (page, link)
        for page in [
            *ROOT.glob("*.md"),
            *ROOT.glob("docs/**/*.md"),
            *ROOT.glob("certificates/*.md"),
        ]
        for link in LINK.findall(re.sub(r"(?s)(`+).*?\1", "", page.read_text(encoding="utf-8")))
    ]
    broken = []
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {link}")
    assert links and not broken


@pytest.mark.parametrize("source", files_with(">>> ", ROOT.glob("exact_relu/**/*.py")))
def test_a_docstring_prints_what_it_shows(source):
    module = importlib.import_module(".".join(Path(source).with_suffix("").parts))
    extra = {"xr": importlib.import_module("exact_relu")}
    failed, attempted = doctest.testmod(module, optionflags=FLAGS, extraglobs=extra)
    assert attempted and not failed


def test_the_check_of_an_acas_xu_property_loads_under_2000_lines(tmp_path):
    files = (shared(f"networks/acasxu_{name}") for name in ("1_1.onnx", "prop_4.vnnlib"))
    xr.prove_property(*files).save(path := tmp_path / "property.json")
    assert lines_loaded(path) < 2000


def test_the_trusted_lines_are_counted_to_within_a_tenth():
    kernel = ROOT / "exact_relu" / "kernel"
    page = (ROOT / "docs" / "trust.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\S+\.py)` \| ([\d,]+) \|", page, re.MULTILINE)
    assert {path for part, _ in rows for path in kernel.glob(part)} == set(kernel.rglob("*.py"))
    for part, stated in [*rows, ("**/*.py", re.search(r"about ([\d,]+) lines of", page)[1])]:
        counted = sum(map(code_lines, kernel.glob(part)))
        assert int(stated.replace(",", "")) == pytest.approx(counted, rel=0.1), part
