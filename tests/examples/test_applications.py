"""Each application checks its own results, and raises if they are wrong."""

import runpy
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

cv2 = pytest.importorskip("cv2")
for library in ("matplotlib", "scipy", "skimage", "sklearn"):
    pytest.importorskip(library)

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PICTURES = {name: f"{name}.png" for name in ("convolution", "neural_network", "integrate", "wave_speed")}
PICTURES["motion_detection"] = "motion.png"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Gives what an example printed, and its picture."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        output, picture = capsys.readouterr().out, cv2.imread(PICTURES[name])
        assert " correct" in output and picture.std() > 0
        return output, picture

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.gpu
@pytest.mark.parametrize("name", PICTURES)
def test_an_application_runs_with_no_arguments(run, name):
    assert "on gpu" in run(name)[0]


def test_motion_is_found_in_the_made_clip(run):
    output, picture = run("motion_detection", "--size", "45", "--frames", "7")
    assert output.startswith("7 frames") and " 0 pixels" not in output and picture.shape == (45, 80, 3)


def test_only_the_moving_part_of_a_video_file_is_red(run):
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter_fourcc(*"MJPG"), 10, (80, 48))
    for left in (8, 40):
        video.write(cv2.rectangle(np.zeros((48, 80, 3), np.uint8), (left, 8), (left + 15, 23), (255, 255, 255), -1))
    video.release()
    _, picture = run("motion_detection", "clip.avi")
    np.testing.assert_allclose(
        [picture[16, 16], picture[16, 48], picture[40, 70]], [[0, 0, 127], [127, 127, 255], [0, 0, 0]], atol=8
    )


def test_ctrl_c_ends_a_video_with_its_result(run, monkeypatch):
    def erode_and_interrupt_once(*arguments):
        monkeypatch.setattr(cv2, "erode", erode)
        signal.raise_signal(signal.SIGINT)
        return erode(*arguments)

    erode = cv2.erode
    monkeypatch.setattr(cv2, "erode", erode_and_interrupt_once)
    output, _ = run("motion_detection", "--size", "45", "--frames", "50")
    assert int(output.split()[0]) < 10


@pytest.mark.parametrize(
    "name, content, complaint",
    [
        ("motion_detection", None, "no frame from input"),
        ("motion_detection", b"P5 2 2 255 abcd", "only one frame"),
        ("convolution", None, "No such file"),
        ("convolution", b"words", "as a picture"),
        ("integrate", None, "not found"),
        ("integrate", b"time\n1\n2\n", "with no header"),
        ("integrate", b"1\n", "two samples or more"),
        ("integrate", b"1\nnan\n", "all finite"),
        ("wave_speed", b"words", "as a picture"),
        ("wave_speed", b"P5 2 2 255 aaaa", "not all alike"),
        ("neural_network", None, "not found"),
        ("neural_network", b"x;class\n1;a\n", "two columns or more"),
        ("neural_network", b"x,class\nnan,a\n", "infinite or NaN"),
        ("neural_network", b"x,class\n1,a\n2,b\n", "four rows of each"),
    ],
)
def test_a_missing_or_unsuitable_file_is_a_clear_error(run, capsys, name, content, complaint):
    if content:
        Path("input").write_bytes(content)
    with pytest.raises(SystemExit, match="2"):
        run(name, "input")
    message = capsys.readouterr().err.splitlines()[-1]
    assert "input" in message and complaint in message


@pytest.mark.parametrize("mode, suffix", [("LA", "png"), ("P", "gif"), ("CMYK", "jpg"), ("I;16", "png"), ("F", "tif")])
def test_a_picture_of_any_mode_is_read_in_grey(run, mode, suffix):
    from PIL import Image

    Image.linear_gradient("L").resize((9, 8)).convert(mode).save(f"ramp.{suffix}")
    _, picture = run("convolution", f"ramp.{suffix}")
    assert picture.shape == (8, 18, 3) and picture[0, 0, 0] < 5 and picture[-1, 0, 0] > 250


def test_a_picture_file_is_blurred(run):
    cv2.imwrite("noise.png", np.random.default_rng(0).integers(0, 256, (37, 50, 3), np.uint8))
    output, picture = run("convolution", "noise.png")
    assert output.count("correct") == 2 and picture[:, 50:].std() < picture[:, :50].std() / 3


def test_the_network_learns_the_irises(run):
    output, _ = run("neural_network", "--epochs", "100")
    assert float(output.split("gets ")[1].split("%")[0]) >= 93


def test_the_network_learns_two_classes_from_a_file(run):
    Path("signs.csv").write_text(
        "x,y,sign\n" + "".join(f"{x},{x % 3},{x > 0}\n" for x in [*range(-30, -10), *range(10, 30)])
    )
    assert "100.0%" in run("neural_network", "signs.csv", "--epochs", "20")[0]


def test_a_map_of_wave_speeds_is_recovered(run):
    output, _ = run("wave_speed", "--size", "32", "--iterations", "6")
    assert float(output.split("recovers ")[1].split("%")[0]) >= 80


def test_integrals_agree_with_closed_forms(run):
    assert run("integrate", "--samples", "1000")[0].count("correct") == 3


@pytest.mark.parametrize("text, integral", [("0\n1\n4\n", 1.5), ("1,2\n3,6\n", 0.75)])
def test_a_file_of_samples_is_integrated(run, text, integral):
    Path("samples.csv").write_text(text)
    assert float(run("integrate", "samples.csv", "--step", "0.5")[0].split()[-1]) == integral
