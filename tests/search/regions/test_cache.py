import shutil
import subprocess
import sys

from exact_relu.search.regions import cache


def test_the_cache_is_used_until_an_inlined_file_changes(tmp_path, monkeypatch):
    for name in ("NUMBA_CACHE_DIR", "NUMBA_DISABLE_JIT"):
        monkeypatch.delenv(name, raising=False)
    shutil.copy(cache.__file__, tmp_path)
    (tmp_path / "outer.py").write_text(
        "from cache import compiled, is_cached\n"
        "from inner import value\n"
        "@compiled()\n"
        "def twice(): return 2 * value()\n"
        "print(is_cached(), twice(), len(twice.stats.cache_hits))\n"
    )

    def run(value):
        inner = f"import numba\n@numba.njit\ndef value(): return {value}\n"
        (tmp_path / "inner.py").write_text(inner)
        command = [sys.executable, "-B", "-c", "import outer"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    assert [run(1), run(1), run(3)] == ["False 2 0", "True 2 1", "False 6 0"]
