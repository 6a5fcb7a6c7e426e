"""The benchmarks run and check their results. Their times are never asserted."""

import importlib.util
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"


def run(script, *arguments):
    result = subprocess.run([sys.executable, BENCHMARKS / script, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "suites, kernels",
    [
        ("design", None),
        ("fields,cooperative", None),
        ("primitives", None),
        ("functions", "sort_int32,normal,fft,stack,det"),
        ("interop", None),
        ("command", "saxpy,plain_text"),
        ("small_arrays", "springs,svd,softmax_128"),
        ("debugging,standing_check", "block_sums"),
        ("applications,sizes", "motion,convolution,saxpy_256,matmul_8,mandelbrot_4"),
        ("awkward,middle,varied,launch,first_call,startup,memory,cpu,compile", "saxpy,block_sums,arrays,1000"),
    ],
)
@pytest.mark.plain_children("its workers run on the CPU device")
def test_quick_mode_measures_each_suite(tmp_path, suites, kernels):
    selection = ["--kernels", kernels] if kernels else []
    run("run.py", "--quick", "--suites", suites, *selection, "--json", tmp_path / "results.json")
    results = json.loads((tmp_path / "results.json").read_text())["suites"]
    assert list(results) == suites.split(",")
    assert all(records and all(records.values()) for records in results.values())


@pytest.mark.plain_children("its workers run on the CPU device")
def test_the_suites_of_experts_run_with_torch_and_are_skipped_without(tmp_path):
    path = tmp_path / "results.json"
    suites = "expert,fresh,fresh2,fresh3,fresh4,fresh5"
    kernels = "matvec,kinship,band_flux,schur_update,pixel_shuffle,recurrent_step"
    output = run("run.py", "--quick", "--suites", suites, "--kernels", kernels, "--options", "default", "--json", path)
    if importlib.util.find_spec("torch"):
        results = json.loads(path.read_text())["suites"]
        assert list(results) == suites.split(",")
        assert results["expert"]["matvec"]["winner"] == "mv"
        assert set(results["fresh"]["kinship"]) == {"cudapy", "expert", "cudapy/expert", "first_ms", "winner"}
    else:
        assert all(f"{suite}: skipped, because torch is not installed" in output for suite in suites.split(","))


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
@pytest.mark.plain_children("its workers run on the CPU device")
def test_a_case_is_timed_in_three_versions_before_and_after_tuning(tmp_path):
    path = tmp_path / "results.json"
    run("run.py", "--quick", "--suites", "expert", "--kernels", "matvec", "--tune", "--json", path)
    record = json.loads(path.read_text())["suites"]["expert"]["matvec"]
    assert list(record["tuning"]) == ["cudapy", "reorder", "fastmath"]
    for column in record["tuning"]:
        assert record[f"{column}/expert"] == record[column] / record["expert"]
        assert record[f"{column}_tuned/expert"] == record[f"{column}_tuned"] / record["expert"]
        assert record[f"{column}_tune_s"] > 0


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
@pytest.mark.plain_children("its workers run on the CPU device")
def test_gradients_are_checked_and_measured(tmp_path):
    path = tmp_path / "results.json"
    run("run.py", "--quick", "--suites", "gradients", "--kernels", "springs,checkpoints", "--json", path)
    records = json.loads(path.read_text())["suites"]["gradients"]
    assert records["springs"]["pullback"] > 0 and records["checkpoints"]["peak_gb"] > 0


def test_an_unknown_version_is_refused():
    result = subprocess.run(
        [sys.executable, BENCHMARKS / "run.py", "--options", "fast"], capture_output=True, text=True
    )
    assert result.returncode == 2
    assert "no such version: fast; --options takes default,reorder,fastmath" in result.stderr


def test_the_cases_beside_experts_are_listed_without_importing_torch():
    program = f"""
import sys
sys.path.insert(0, {str(BENCHMARKS)!r})
from run import SUITES
from harness.targets import IN_MEAN, JOBS
print(*map(len, IN_MEAN.values()), len({{name for suite in JOBS for name in SUITES[suite].items}}))
print(*(list(JOBS[suite].values()) == list(JOBS["fresh"].values()) for suite in ("fresh2", "fresh3")))
print("torch" in sys.modules)
"""
    lines = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert lines == ["32 20 20 20 20 20 133", "True True", "False"]


@pytest.mark.nvrtc
def test_a_dump_needs_no_gpu(tmp_path):
    run("run.py", "--dump", tmp_path, "--suites", "design", "--kernels", "erosion")
    assert "__global__" in (tmp_path / "design-erosion.cu").read_text()
    assert ".entry" in (tmp_path / "design-erosion.ptx").read_text()


def report(root, markers, *runs, chart=False):
    """Each run is a GPU's name and its suites. Without markers, the page of an earlier call is filled again."""
    page = root / "docs" / "performance" / "page.md"
    page.parent.mkdir(parents=True, exist_ok=True)
    if markers:
        page.write_text("Before\n" + "".join(f"<!-- {name} -->\nstale\n<!-- end -->\n" for name in markers) + "After\n")
    files = [root / f"{gpu}.json" for gpu, _ in runs]
    for file, (gpu, suites) in zip(files, runs):
        file.write_text(json.dumps({"machine": {"gpu": gpu}, "suites": suites}))
    run("report.py", *files, "--root", root, *([] if chart else ["--no-chart"]))
    return page.read_text()


def cases_of(suite, record):
    return dict.fromkeys(runpy.run_path(str(BENCHMARKS / "kernels" / "jobs.py"))["JOBS"][suite], record)


def test_the_report_shows_met_and_missed_targets(tmp_path):
    design = {"saxpy": {"floor": 1.0, "cudapy": 1.0}, "grey": {"floor": 1.0, "cudapy": 1.5}}
    text = report(tmp_path, ["targets design"], ("A", {"design": design}))
    assert "| design | saxpy / memory floor | 1 | <= 1.05 | met |" in text
    assert "| design | grey / memory floor | 1.5 | <= 1.1 | MISSED |" in text
    assert text.startswith("Before\n") and text.endswith("After\n") and "stale" not in text


def test_the_report_names_the_worst_case_of_a_group(tmp_path):
    times = {"stencil7": 1.0, "filter7x7": 3.0, "fdtd_step": 2.0, "max_pool": 1.0, "fir": 2.5, "gemm_f64": 2.6}
    expert = {name: {"cudapy": ms, "expert": 2.0, "winner": "hand"} for name, ms in times.items()}
    text = report(tmp_path, ["targets expert"], ("A", {"expert": expert}))
    assert "| worst window or filter / expert (filter7x7) | 1.5 | <= 1.3 | MISSED |" in text
    assert "| float64 product / expert | 1.3 | <= 1.4 | met |" in text
    assert "| 32 expert cases / expert, geometric mean |  | <= 1.6 | not measured |" in text


def test_the_report_has_the_means_of_each_version_and_a_table_for_tuning(tmp_path):
    record = {"cudapy": 3.0, "reorder": 2.5, "fastmath": 2.0, "expert": 2.0, "reorder_tuned": 2.0, "reorder_tune_s": 4}
    suites = {suite: cases_of(suite, record) for suite in ("expert", "fresh3")}
    suites["expert"]["gemm_f16_a_bt"] = record | {"cudapy": 300.0}
    suites["fresh3"]["reslice"] = record | {"numba": 6.0, "tuning": {"reorder": [{"schedule": "some tiles"}]}}
    markers = "headline", "targets expert fresh3 fresh3_tuned", "fresh3", "fresh3_tuned"
    lines = report(tmp_path, markers, ("A", suites)).splitlines()
    assert {
        "| expert | 32 | 1.5 | 1.25 | 1 | A |",
        "| expert | 32 expert cases / expert, geometric mean | 1.5 | <= 1.6 | met |",
        "| expert | 32 expert cases, reorder / expert, geometric mean | 1.25 | <= 1.2 | MISSED |",
        "| fresh3 | 20 fresh3 cases, fastmath / expert, geometric mean | 1 | <= 1.35 | met |",
        "| expert | float16 a @ b.T, reorder / expert | 1.25 | <= 1.5 | met |",
        "| fresh3_tuned | fresh3 cases, reorder: untuned / tuned, geometric mean | 1.25 | <= 1.1 | MISSED |",
        "| fresh3 | fresh3 cases: least speed-up on numba-cuda (reslice) | 2 | >= 0.95 | met |",
        "| fresh3 | cudapy | reorder | fastmath | expert | numba |",
        "| fresh3_tuned | reorder_tuned | reorder_tune_s |",
    } <= set(lines)
    assert not any("some tiles" in line for line in lines)


def test_the_report_keeps_the_figures_and_hardware_of_suites_that_were_not_run(tmp_path):
    pytest.importorskip("matplotlib")

    def timed(suite, ms):
        return {suite: cases_of(suite, {"cudapy": ms, "expert": 1.0, "cudapy/expert": ms})}

    markers = "headline", "targets fresh fresh2", "fresh", "fresh2"
    report(tmp_path, markers, ("A", timed("fresh", 2.0)), ("B", timed("fresh2", 3.0)))
    text = report(tmp_path, None, ("C", timed("fresh2", 8.0)), chart=True)
    assert re.findall(r"gpu: (\w)", text) == ["A", "C"]
    assert re.findall(r"\| (\w+) \| 20 \| (\d) .* (\w) \|", text) == [("fresh", "2", "A"), ("fresh2", "8", "C")]
    assert re.findall(r"cases / expert, geometric mean \| (\d)", text) == ["2", "8"]
    assert "4.00: geometric mean of 40" in (tmp_path / "docs" / "performance" / "expert.svg").read_text()


def test_every_suite_and_every_target_has_one_place_in_the_manual():
    program = """
from harness.targets import JOBS, target_rows
from suites import SUITES
print(*SUITES, *(f"{suite}_tuned" for suite in JOBS))
print(*{row[0] for row in target_rows({})})
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=BENCHMARKS, text=True)
    suites, with_targets = map(str.split, output.splitlines())
    text = "".join(page.read_text() for page in BENCHMARKS.parent.glob("docs/performance/*.md"))
    assert sorted(re.findall(r"<!-- (?!end)(\w+) -->", text)) == sorted(suites)
    assert sorted(" ".join(re.findall(r"<!-- targets (.*) -->", text)).split()) == sorted(with_targets)
