"""The charts of the performance pages."""

from statistics import geometric_mean

from kernels.jobs import VERSIONS

VERSION_COLOURS = "#1b7f5c", "#2b6cb0", "#c9602b"
BARS = {"cudapy": ("cudapy", "#1b7f5c"), "numba": ("numba-cuda", "#c98a2b"), "cupyx": ("cupyx.jit", "#7d8fb3")}
SWEEPS = {"saxpy": "elements", "matmul": "side of the matrices", "mandelbrot": "side of the image"}
LINES = {"numpy": ("NumPy", {"color": "black"})} | {
    system + suffix: (BARS[system][0] + note, {"color": BARS[system][1], "linestyle": dashes})
    for system in ("cudapy", "numba")
    for suffix, note, dashes in [("", "", "-"), ("_host", " with transfers", "--")]
}


def draw_over_expert(cases, title, path):
    """A row of dots for each version. `cases` has the cells of each case's row, by column."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    for row, ((column, _), colour) in enumerate(zip(VERSIONS.values(), VERSION_COLOURS, strict=True)):
        key = f"{column}/expert"
        ratios = {name: float(cells[key]) for name, cells in cases.items() if cells.get(key)}
        if not ratios:
            axes.text(1.1, row, "not measured", va="center", color="grey")
            continue
        heights = {
            name: row + (place % 9 - 4) / 20 for place, name in enumerate(ratios)
        }  # So that few dots hide others.
        axes.scatter(ratios.values(), heights.values(), s=16, color=colour, alpha=0.7, linewidths=0)
        mean, worst = geometric_mean(ratios.values()), max(ratios, key=ratios.get)
        axes.vlines(mean, row - 0.28, row + 0.28, color="black", linewidth=2)
        axes.text(mean, row - 0.32, f" {mean:.2f}: geometric mean of {len(ratios)}", fontsize=9)
        axes.text(ratios[worst], heights[worst], f"  {worst}", fontsize=8, va="center")
    axes.axvline(1, color="grey", linewidth=0.8, zorder=0)
    axes.set_xscale("log", base=2)
    axes.set_xlim(right=axes.get_xlim()[1] * 1.8)  # Room for the names.
    axes.set(xlabel="cudapy's time over the expert's (lower is faster)", title=title, ylim=(len(VERSIONS) - 0.5, -0.6))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(VERSIONS)), VERSIONS)
    figure.savefig(path, metadata={"Date": None})


def draw_speedups(records, title, path):
    from matplotlib.figure import Figure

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
