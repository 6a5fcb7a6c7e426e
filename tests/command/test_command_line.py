"""Options, files, exit statuses, and the ways in which a file may be saved."""

import os
import resource

import pytest

SCALE = """\
# scale : void (float größe, float* x)
def scale(größe, x):
    if idx < len(x):
        x[idx] = größe * x[idx] + 1
"""
WRONG = "# scale : void (float* x)\ndef scale(x):\n    x[idx] = gain\n"


def test_file_stdin_and_output_agree(command, tmp_path):
    text = command(SCALE).stdout
    assert "__global__" in text and "launch_scale" in text
    assert command(SCALE, "-o", "out.cu").stdout == ""
    assert (tmp_path / "out.cu").read_text(encoding="utf-8") == text
    assert command(None, "-", input=SCALE).stdout.replace("<stdin>", "k.py") == text
    assert sorted(os.listdir(tmp_path)) == ["k.py", "out.cu"]


def test_ir_is_not_cuda(command):
    text = command(SCALE, "--emit=ir").stdout
    assert "scale" in text and "__global__" not in text


@pytest.mark.nvrtc
def test_ptx_is_for_the_architecture_asked(command):
    assert ".target sm_90" in command(SCALE, "--emit", "ptx").stdout
    text = command(SCALE, "--emit", "ptx", "--arch", "sm_80").stdout
    assert ".target sm_80" in text and ".entry" in text
    assert "sm_11" in command(SCALE, "--emit", "ptx", "--arch", "sm_11", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["other.py"], "one Python file"),
        (["--kernal", "a"], "did you mean `--kernel`?"),
        (["--emit", "c"], "cuda, ptx, ir, ir:PASS or passes"),
        (["--arch", "hopper"], "sm_90"),
        (["-o"], "needs a value"),
        (["-o", "./k.py"], "overwrite the input"),
        (["--kernel", "a", "--kernel", "b", "--sig", "void ()"], "one kernel"),
    ],
)
def test_wrong_usage(command, arguments, advice):
    done = command(SCALE, *arguments, status=2)
    assert advice in done.stderr and "usage:" in done.stderr and done.stdout == ""


def test_help_and_version(command):
    assert "--kernel NAME" in command(None, "--help").stdout
    assert command(None, "--version").stdout.startswith("cudapy-translate ")


def test_an_error_is_located_and_touches_no_output(command, tmp_path):
    (tmp_path / "old.cu").write_text("old")
    for output in ("old.cu", "new.cu"):
        done = command(WRONG, "-o", output, status=1)
        assert done.stderr.startswith("k.py:3:14: error: ") and "x[idx] = gain" in done.stderr
    assert (tmp_path / "old.cu").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["k.py", "old.cu"]


def test_a_write_that_fails_leaves_the_old_output(command, tmp_path):
    (tmp_path / "old.cu").write_text("old")
    small_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))}
    assert "cannot write" in command(SCALE, "-o", "old.cu", status=1, **small_files).stderr
    assert (tmp_path / "old.cu").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["k.py", "old.cu"]


def test_an_output_keeps_its_link_and_permissions(command, tmp_path):
    real = tmp_path / "real.cu"
    real.touch(0o600)
    (tmp_path / "link.cu").symlink_to("real.cu")
    command(SCALE, "-o", "link.cu")
    assert b"launch_scale" in real.read_bytes() and real.stat().st_mode & 0o777 == 0o600


def test_paths_that_cannot_be_used(command):
    assert command(None, "absent.py", status=1).stderr.startswith("absent.py:1:1: error: cannot read")
    assert "cannot read" in command(None, ".", status=1).stderr
    assert "cannot write" in command(SCALE, "-o", "absent/out.cu", status=1).stderr


PLAIN = "#\n" + SCALE
SAVED = {
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16-be": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "latin-1": ("# -*- coding: latin-1 -*-\n" + SCALE).encode("latin-1"),
    "cp1252": ("# vim: set fileencoding=cp1252 : €\n" + SCALE).encode("cp1252"),
    "emacs": ("# -*- coding: ISO_8859_1-unix -*-\n" + SCALE).encode("latin-1"),
    "latin-9": ("# coding=iso8859_15\n" + SCALE).encode("iso8859_15"),
    "declared-bom": ("# coding: utf-8-sig\n" + SCALE).encode("utf-8-sig"),
    "tabs": PLAIN.replace("    ", "\t").encode(),
    "no-last-newline": PLAIN.rstrip().encode(),
    "continued": PLAIN.replace(" + 1", " \\\n + 1").encode(),
    "decomposed": PLAIN.replace("= größe", "= gro\u0308ße").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_kernel(command, way):
    assert command(SAVED[way], "--emit", "ir").stdout == command(PLAIN, "--emit", "ir").stdout


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SCALE.encode("latin-1"), "k.py:1:25: error: byte 0xf6 is not UTF-8"),
        (b"#!/bin/python\n# coding: klingon\n", "k.py:2:11: error: unknown encoding `klingon`"),
        (b"# coding: ascii\n# \xe9\n", "k.py:2:3: error: byte 0xe9 is not valid in ascii"),
        (b"\xef\xbb\xbf# coding: latin-1\n", "byte-order mark"),
        (SCALE.encode("utf-16-le"), "null byte"),
        (b"# coding: shift_jis\n", "`shift_jis` has no backslash"),
    ],
    ids=["undeclared", "unknown", "invalid", "contradictory", "unmarked", "yen"],
)
def test_an_unreadable_encoding_is_named(command, source, message):
    assert message in command(source, status=1).stderr
