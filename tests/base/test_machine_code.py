"""The disk cache of compiled code, and the digest of the source that names it."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from underlearn.automata.kernel.compiler import kernel
from underlearn.base import machine_code, sources
from underlearn.market.kernel.simd.compiler import THIS_PROCESS, compile_kernel


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def market_hits(variant=""):
    def nothing(address, round_):
        pass

    compiled = compile_kernel(nothing, variant)
    compiled.ctypes(None, 0)
    return compiled.cache_hits


def automata_hits():
    def doubled(number):
        return 2 * number

    compiled = kernel(doubled)
    assert compiled(21) == 42
    return compiled.stats.cache_hits.total()


def flipped(content):
    at = len(content) // 3
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize("hits", [market_hits, automata_hits])
def test_damaged_code_is_compiled_again_and_mended(tmp_path, hits):
    assert [hits(), hits()] == [0, 1]
    for damage in (lambda content: b"", lambda content: content[:100], flipped):
        for path in tmp_path.rglob("*.nb?"):
            path.write_bytes(damage(path.read_bytes()))
        assert [hits(), hits()] == [0, 1]


def test_a_variant_for_this_process_is_not_kept(tmp_path):
    market_hits(THIS_PROCESS + "a")
    assert not list(tmp_path.rglob("*.nb?"))


def test_a_full_disk_gives_one_message_and_leaves_nothing(tmp_path, monkeypatch, caplog):
    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    machine_code._warn_once.cache_clear()
    monkeypatch.setattr(Path, "write_bytes", full)
    assert [market_hits(), automata_hits()] == [0, 0]
    assert ["No space left" in message for message in caplog.messages] == [True]
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_the_digest_follows_imports_and_ignores_line_endings(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    files = {
        "kernel/loop.py": "from underlearn.spec import (\n    table,\n)\n",
        "spec/table.py": "from underlearn.sizes import WIDTH\n",
        "sizes.py": "WIDTH = 1\n",
        "other.py": "",
    }

    def digest(changes, ending="\n"):
        for name, text in (files | changes).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, newline=ending)
        return sources.source_digest(tmp_path / "kernel")

    assert digest({}) == digest({}, "\r\n") == digest({"other.py": "x = 1"})
    assert digest({}) != digest({"sizes.py": "WIDTH = 2\n"})


def test_a_new_process_runs_cached_code_without_loading_the_whole_compiler(tmp_path):
    """Code that may raise needs Numba's runtime, and code that calls another library gets all of Numba."""
    (tmp_path / "kernels.py").write_text(
        "import sys, numpy as np\n"
        "from underlearn.market.kernel.simd.compiler import compile_kernel\n"
        "def plain(address, round_): pass\n"
        "def raising(address, round_): assert round_ == 3\n"
        "def calling(address, round_): assert np.arcsinh(round_) > 0.9\n"
        "for function in (plain, raising, calling):\n"
        "    compile_kernel(function).ctypes(None, 3)\n"
        "    print('numba.np.linalg' in sys.modules)\n"
    )
    command, settings = (
        [sys.executable, tmp_path / "kernels.py"],
        os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    )
    said = [
        subprocess.run(command, env=settings, capture_output=True, text=True).stdout.split() for _ in range(2)
    ]
    assert said == [["True"] * 3, ["False", "False", "True"]]
