"""The cache, as a user sees it. tests/cpp/runtime/cache_test.cpp tries each byte of an entry."""

import os
import shutil
import signal
import warnings
from pathlib import Path

import numpy as np
import pytest

import cudapy as cp

PROGRAM = """
    FACTOR = int(os.environ.get("FACTOR", 2))

    def step(x):
        return x + 1

    def scale(v):
        v[idx] = step(v[idx]) * FACTOR

    v = np.arange(3)
    cp.compile(scale)(3)(v)
    info = cp.cache_info()
    print(v.tolist(), info.hits, info.misses)
"""
MISS = "[2, 4, 6] 0 1\n"
HIT = "[2, 4, 6] 1 0\n"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("CUDAPY_CACHE_DIR", str(folder))
    return folder


def compiles(step=1, **options):
    """Runs a fresh kernel, checks its result, and says whether the back end had to build it."""
    source = f"def step(x):\n    return x + {step}\ndef bump(v):\n    v[idx] = step(v[idx])\n"
    v, before = np.zeros(3, np.float32), cp.cache_info()
    cp.compile(source, **options)(3)(v)
    assert v.tolist() == [step] * 3
    after = cp.cache_info()
    assert after.hits + after.misses == before.hits + before.misses + 1
    return after.misses > before.misses


def test_another_process_hits_until_a_captured_value_or_a_helper_changes(script):
    program = script(PROGRAM)
    assert program.run() == (MISS, "")
    assert program.run() == (HIT, "")
    assert program.run(FACTOR=3) == ("[3, 6, 9] 0 1\n", "")
    assert script(PROGRAM.replace("x + 1", "x + 2")).run() == ("[4, 6, 8] 0 1\n", "")


@pytest.mark.parametrize("change", [{"step": 2}, {"checked": False}, {"fastmath": True}], ids=str)
def test_a_change_is_a_miss_and_leaves_the_old_entry(change):
    assert compiles()
    assert compiles(**change)
    assert not compiles()


def test_a_hit_starts_no_compiler_and_a_new_compiler_is_a_miss(tmp_path, monkeypatch):
    log, compiler = tmp_path / "log", tmp_path / "my compiler"
    compiler.write_text(f'#!/bin/sh\necho ran >> "{log}"\nexec {os.environ.get("CXX", "c++")} "$@"\n')
    compiler.chmod(0o700)
    monkeypatch.setenv("CUDAPY_CXX", str(compiler))
    with cp.device("cpu"):
        assert compiles() and not compiles()
        assert log.read_text() == "ran\n"
        compiler.write_text(compiler.read_text() + "# version 2\n")
        assert compiles()


@pytest.mark.gpu
def test_a_hit_does_not_load_nvrtc(script):
    program = script(PROGRAM, 'print("libnvrtc" in open("/proc/self/maps").read())')
    assert program.run()[0] == MISS + "True\n"
    assert program.run()[0] == HIT + "False\n"


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda data: data[:-100] + b"\x55" * 100], ids=["cut", "changed"]
)
def test_a_damaged_entry_is_a_miss_and_is_replaced(cache, damage):
    compiles()
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert compiles() and not compiles()


def test_many_processes_fill_it_at_once(script, cache):
    program = script(PROGRAM)
    for process in [program.start() for _ in range(4)]:
        assert program.finish(process) in [(MISS, ""), (HIT, "")]
    assert len(list(cache.iterdir())) == 1
    assert program.run() == (HIT, "")


# Once the compiler has run, a write past 1000 bytes kills the process; the entry is the next file that it writes.
def test_a_kill_in_mid_write_harms_nothing(script, cache, tmp_path):
    compiler = tmp_path / "compiler"
    limit = f"{shutil.which('prlimit') or pytest.skip('needs prlimit')} --pid $PPID --fsize=1000 --core=0"
    compiler.write_text(f'#!/bin/sh\n{os.environ.get("CXX", "c++")} "$@" && if [ -n "$CUT" ]; then {limit}; fi\n')
    compiler.chmod(0o700)
    program = script("import signal\nsignal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n", PROGRAM)
    env = {"CUDAPY_DEVICE": "cpu", "CUDAPY_CXX": compiler}
    program.finish(program.start(CUT=1, **env), status=-signal.SIGXFSZ)
    assert [file.stat().st_size for file in cache.iterdir()] == [1000]
    assert cp.cache_info().entries == 0
    assert program.run(**env) == (MISS, "")
    assert program.run(**env) == (HIT, "")


def below_a_file(cache):
    cache.write_text("")
    return cache / "below"


def read_only(cache):
    return Path("/proc/self/fdinfo")  # Ours, and not even root can write there.


def shared(cache):
    cache.mkdir()
    cache.chmod(0o777)
    return cache


@pytest.mark.parametrize("make", [below_a_file, read_only, shared])
def test_a_folder_that_cannot_be_used_costs_one_warning(cache, monkeypatch, make):
    folder = make(cache)
    monkeypatch.setenv("CUDAPY_CACHE_DIR", str(folder))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert compiles() and compiles()
    (warning,) = caught
    assert str(folder) in str(warning.message) and "CUDAPY_CACHE_DIR" in str(warning.message)
    assert not list(folder.glob("*.cudapy*"))


def test_it_is_private_and_by_default_in_the_users_cache_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDAPY_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    compiles()
    folder = tmp_path / "xdg" / "cudapy"
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_it_stays_under_its_cap(monkeypatch):
    compiles(1)
    cap = int(cp.cache_info().bytes * 2.5)
    monkeypatch.setenv("CUDAPY_CACHE_MAX_BYTES", str(cap))
    compiles(2)
    compiles(3)
    assert cp.cache_info().entries == 2 and cp.cache_info().bytes <= cap
    assert not compiles(3)


def test_clearing_deletes_only_entries(cache):
    compiles()
    (cache / "notes.txt").write_text("mine")
    cp.clear_cache()
    assert (cp.cache_info().entries, cp.cache_info().bytes) == (0, 0)
    assert [file.name for file in cache.iterdir()] == ["notes.txt"]
    assert compiles()
