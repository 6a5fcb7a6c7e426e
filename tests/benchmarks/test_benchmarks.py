"""The benchmarks run and check their results. Their times are never asserted."""

import importlib.util
import json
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
        ("interop", None),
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
    output = run("run.py", "--quick", "--suites", "expert,fresh", "--kernels", "matvec,kinship", "--json", path)
    if importlib.util.find_spec("torch"):
        results = json.loads(path.read_text())["suites"]
        assert results["expert"]["matvec"]["winner"] == "mv"
        assert {"cudapy", "expert", "cudapy/expert", "first_ms"} <= set(results["fresh"]["kinship"])
    else:
        assert "expert: skipped, because torch is not installed" in output
        assert "fresh: skipped, because torch is not installed" in output


def test_the_cases_beside_experts_are_listed_without_importing_torch():
    program = f"""
import sys
sys.path.insert(0, {str(BENCHMARKS)!r})
from run import SUITES
expert, fresh = SUITES["expert"].items, SUITES["fresh"].items
print(len(expert), len(fresh), len(set(expert + fresh)), "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["32", "20", "52", "False"]


@pytest.mark.nvrtc
def test_a_dump_needs_no_gpu(tmp_path):
    run("run.py", "--dump", tmp_path, "--suites", "design", "--kernels", "erosion")
    assert "__global__" in (tmp_path / "design-erosion.cu").read_text()
    assert ".entry" in (tmp_path / "design-erosion.ptx").read_text()


def test_the_report_shows_met_and_missed_targets(tmp_path):
    design = {"saxpy": {"floor": 1.0, "cudapy": 1.0}, "grey": {"floor": 1.0, "cudapy": 1.5}}
    results, page = tmp_path / "results.json", tmp_path / "page.md"
    results.write_text(json.dumps({"machine": {}, "suites": {"design": design}}))
    page.write_text("Before\n<!-- targets -->\nstale\n<!-- end -->\nAfter\n")
    run("report.py", results, "--page", page, "--no-chart")
    text = page.read_text()
    assert "| saxpy / memory floor | 1 | <= 1.05 | met |" in text
    assert "| grey / memory floor | 1.5 | <= 1.1 | MISSED |" in text
    assert text.startswith("Before\n") and text.endswith("After\n") and "stale" not in text


def test_the_report_names_the_worst_case_of_a_group(tmp_path):
    times = {"stencil7": 1.0, "filter7x7": 3.0, "fdtd_step": 2.0, "max_pool": 1.0, "fir": 2.5, "gemm_f64": 2.6}
    expert = {name: {"cudapy": ms, "expert": 2.0, "winner": "hand"} for name, ms in times.items()}
    results, page = tmp_path / "results.json", tmp_path / "page.md"
    results.write_text(json.dumps({"machine": {}, "suites": {"expert": expert}}))
    page.write_text("<!-- targets -->\n<!-- end -->\n")
    run("report.py", results, "--page", page, "--no-chart")
    text = page.read_text()
    assert "| worst window or filter / expert (filter7x7) | 1.5 | <= 1.3 | MISSED |" in text
    assert "| float64 product / expert | 1.3 | <= 1.4 | met |" in text
    assert "Not measured: 32 expert cases / expert" in text
