"""Writes the tables of docs/performance.md and its chart from run.py's JSON. The chart needs Matplotlib."""

import argparse
import json
import re
from pathlib import Path

from harness.tables import suite_table
from harness.targets import target_table

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
BARS = {"cudapy": ("cudapy", "#1b7f5c"), "numba": ("numba-cuda", "#c98a2b"), "cupyx": ("cupyx.jit", "#7d8fb3")}
SWEEPS = {"saxpy": "elements", "matmul": "side of the matrices", "mandelbrot": "side of the image"}
LINES = {"numpy": ("NumPy", {"color": "black"})} | {
    system + suffix: (BARS[system][0] + note, {"color": BARS[system][1], "linestyle": dashes})
    for system in ("cudapy", "numba")
    for suffix, note, dashes in [("", "", "-"), ("_host", " with transfers", "--")]
}


def draw_chart(results, title, path):
    from matplotlib.figure import Figure

    records = {name: record for suite in ("design", "fields") for name, record in results.get(suite, {}).items()}
    records = {name: record for name, record in records.items() if "cudapy" in record}
    figure = Figure(figsize=(8, 1.2 + 0.36 * len(records)), layout="constrained")
    axes = figure.subplots()
    for position, (system, (label, colour)) in enumerate(BARS.items()):
        rows = {row: record for row, record in enumerate(records.values()) if system in record}
        speedups = [record["cuda_c"] / record[system] for record in rows.values()]
        heights = [row + (position - 1) * 0.28 for row in rows]
        bars = axes.barh(heights, [value - 1 for value in speedups], 0.28, left=1, color=colour, label=label)
        if system == "cudapy":
            axes.bar_label(
                bars, [f"{value:.{0 if value >= 100 else 2}f}x" for value in speedups], padding=3, fontsize=8
            )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="speed relative to plain CUDA C (higher is faster)", title=title)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.margins(x=0.1, y=0.01)
    axes.set_yticks(range(len(records)), records)
    axes.invert_yaxis()
    axes.legend(loc="upper right")
    figure.savefig(path, metadata={"Date": None})


def draw_sweeps(records, title, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), layout="constrained")
    for axes, (name, unit) in zip(figure.subplots(1, len(SWEEPS), sharey=True), SWEEPS.items(), strict=True):
        sizes = {int(item.split("_")[1]): record for item, record in records.items() if item.startswith(f"{name}_")}
        for key, (label, style) in LINES.items():
            points = sorted((size, record[key]) for size, record in sizes.items() if key in record)
            axes.loglog([size for size, _ in points], [time for _, time in points], label=label, marker=".", **style)
        axes.set(title=name, xlabel=unit)
    figure.axes[0].set_ylabel("milliseconds for one call (lower is faster)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(LINES))
    figure.suptitle(title)
    figure.savefig(path, metadata={"Date": None})


def suite_tables(results):
    """A table for each suite. Its figures after `kernel.tune`, if it has any, make another, named SUITE_tuned."""
    tables = {}
    for name, records in results.items():
        untuned, tuned = {}, {}
        for item, record in records.items():
            for key, value in record.items():
                (tuned if "_tune" in key else untuned).setdefault(item, {})[key] = value
        tables[name] = suite_table(name, untuned, markdown=True)
        if tuned:
            tables[f"{name}_tuned"] = suite_table(name, tuned, markdown=True)
    return tables


def fill_page(page, tables):
    """Replaces what stands between `<!-- NAME -->` and `<!-- end -->`."""

    def replace(match):
        return f"<!-- {match[1]} -->\n{tables[match[1]]}\n<!-- end -->" if match[1] in tables else match[0]

    page.write_text(re.sub(r"<!-- (\w+) -->.*?<!-- end -->", replace, page.read_text(), flags=re.DOTALL))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="an item in a later file replaces an earlier one")
    parser.add_argument("--page", type=Path, default=PAGE)
    parser.add_argument("--no-chart", action="store_true")
    options = parser.parse_args()

    results = {}
    for path in options.results:
        document = json.loads(path.read_text())
        for name, records in document["suites"].items():
            results.setdefault(name, {}).update(records)
    machine = document["machine"]
    tables = suite_tables(results)
    tables["targets"] = target_table(results, markdown=True)
    tables["machine"] = "; ".join(f"{key}: {value}" for key, value in machine.items())
    fill_page(options.page, tables)
    if not options.no_chart:
        title = machine.get("gpu", "").split(",")[0]
        draw_chart(results, title, options.page.with_suffix(".svg"))
        if "sizes" in results:
            draw_sweeps(results["sizes"], title, options.page.with_name("sizes.svg"))


if __name__ == "__main__":
    main()
