"""Each call of `compiled` stands for a new process, which has only the disk to go by."""

import errno
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numba
import pytest

from deltarule.engine.simd import cache
from deltarule.engine.simd.compiler import kernel


def double(x):
    return 2 * x


def compiled():
    """Whether the kernel had to be compiled."""
    cache._folder.cache_clear()
    function = kernel(double)
    assert function(21) == 42
    return bool(function.stats.cache_misses)


def files(root):
    return [path for path in root.rglob("*") if path.is_file()]


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    yield tmp_path / "deltarule"
    cache._folder.cache_clear()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other folders")
def test_kernels_go_to_the_users_cache_folder(root, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(root.parent))
    assert [compiled(), compiled(), len(files(root))] == [True, False, 1]
    monkeypatch.chdir(root.parent)
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    assert compiled()


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda b: b[: len(b) // 2], lambda b: b[:-999] + bytes(999)]
)
def test_a_damaged_file_heals(root, damage):
    assert compiled()
    (path,) = files(root)
    path.write_bytes(damage(path.read_bytes()))
    assert [compiled(), compiled()] == [True, False]


def test_a_full_disk_costs_only_time_and_leaves_nothing(root, monkeypatch):
    def write_bytes(path, content, real=Path.write_bytes):
        real(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert [compiled(), compiled(), files(root)] == [True, True, []]


def test_a_warm_cache_is_used_where_nothing_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    assert compiled()
    for owner, name in (os, "utime"), (os, "mkdir"), (Path, "write_bytes"):
        monkeypatch.setattr(owner, name, refuse)
    assert not compiled()


def test_only_the_builds_that_have_long_been_unused_go(root, monkeypatch):
    def build(name):
        monkeypatch.setattr(cache, "_SOURCES", name)
        return compiled()

    assert build("unused") and build("used")
    (root / "notes").mkdir()
    for folder in root.iterdir():
        os.utime(folder, (time.time() - 1.1 * cache.UNUSED_SECONDS,) * 2)
    assert [build(name) for name in ("used", "new", "used", "unused")] == [False, True, False, True]
    assert (root / "notes").exists()


def test_an_edit_gives_another_build_in_a_zip_too(tmp_path):
    source, archive = Path(cache.__file__).parents[3], tmp_path / "app.zip"

    def build(edit):
        with zipfile.ZipFile(archive, "w") as app:
            for path in source.glob("deltarule/**/*.py"):
                added = edit if path.name == "lanes.py" else b""
                app.writestr(path.relative_to(source).as_posix(), path.read_bytes() + added)
        script = "from deltarule.engine.simd import cache; print(cache._SOURCES.decode(), cache.__file__)"
        environment = os.environ | {"PYTHONPATH": str(archive)}
        checksum, file = subprocess.check_output([sys.executable, "-c", script], env=environment).split(
            None, 1
        )
        assert b"app.zip" in file
        return checksum

    assert build(b"") == cache._SOURCES != build(b"# edited")


def test_nothing_is_cached_where_the_code_cannot_be_read(root, monkeypatch):
    monkeypatch.setattr(cache, "_SOURCES", None)
    assert [compiled(), compiled(), root.exists()] == [True, True, False]


def test_each_processor_has_its_own_code(root):
    assert compiled()
    name = "" if numba.config.CPU_NAME == "generic" else "generic"
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_CPU")}
    environment |= {"NUMBA_CACHE_DIR": str(root.parent)} | ({"NUMBA_CPU_NAME": name} if name else {})
    script = "import runpy, sys; sys.exit(not runpy.run_path(sys.argv[1])['compiled']())"
    subprocess.run([sys.executable, "-c", script, __file__], env=environment, check=True)
    assert len(files(root)) == 2 and not compiled()
