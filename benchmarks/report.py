"""Writes the figures of the README and the performance pages from run.py's JSON. The charts need Matplotlib.

A page marks a place with `<!-- NAME -->` and `<!-- end -->`. NAME is a suite, `headline`, or `targets` and some suites.
Whatever comes from a suite that the results lack stays as it is.
"""

import argparse
import json
import re
from pathlib import Path

from harness import charts
from harness.tables import render, rows_of, suite_table, with_tuned
from harness.targets import IN_MEAN, TARGET_COLUMNS, mean_over_expert, target_rows
from kernels.jobs import JOBS, VERSIONS

MARKED = re.compile(r"<!-- ([\w ]+) -->\n(.*?)<!-- end -->", re.DOTALL)


class Results:
    """Several runs as one. Each item remembers the machine that it ran on."""

    def __init__(self, documents):
        self.suites, self.machines = {}, {}
        for document in documents:
            for name, records in with_tuned(document["suites"]).items():
                self.suites.setdefault(name, {}).update(records)
                self.machines.setdefault(name, {}).update(dict.fromkeys(records, document["machine"]))

    def gpus(self, *suites):
        machines = (machine for suite in suites for machine in self.machines[suite].values())
        return " and ".join(dict.fromkeys(machine.get("gpu", "no GPU").split(",")[0] for machine in machines))

    def hardware(self, suite):
        lines = ("; ".join(f"{key}: {value}" for key, value in each.items()) for each in self.machines[suite].values())
        return "\n\n".join(f"*Measured with {line}.*" for line in dict.fromkeys(lines))


def figures_table(results, name):
    """The figures after `kernel.tune` are only in SUITE_tuned, and the others only in SUITE."""
    records = {
        item: {key: value for key, value in record.items() if ("_tune" in key) == name.endswith("_tuned")}
        for item, record in results.suites[name].items()
    }
    return f"{suite_table(name, records, markdown=True)}\n\n{results.hardware(name)}"


def headline_rows(results, suite):
    def mean(column):
        try:
            return mean_over_expert(suite, column)(results.suites)
        except KeyError:
            return "not measured"

    return [[suite, len(IN_MEAN[suite]), *(mean(column) for column, _ in VERSIONS.values()), results.gpus(suite)]]


def by_suite(results, suites, header, new_rows, old_text):
    """A table whose rows start with their suite. Those of a suite that was not run are taken from the old one."""
    rows = []
    for suite in suites:
        rows += new_rows(suite) if suite in results.suites else [row for row in rows_of(old_text) if row[0] == suite]
    return render(header, rows, markdown=True) if rows else None


def new_text(results, marker, old_text):
    """Or None, to keep the old."""
    name, *suites = marker.split()
    if name == "headline":
        header = ["suite", "kernels", *VERSIONS, "GPU"]
        return by_suite(results, JOBS, header, lambda suite: headline_rows(results, suite), old_text)
    if name == "targets":
        rows = target_rows(results.suites)
        return by_suite(results, suites, TARGET_COLUMNS, lambda suite: [r for r in rows if r[0] == suite], old_text)
    return figures_table(results, name) if name in results.suites else None


def fill_page(page, results):
    def replace(match):
        text = new_text(results, *match.groups())
        return f"<!-- {match[1]} -->\n\n{text}\n\n<!-- end -->" if text else match[0]

    page.write_text(MARKED.sub(replace, page.read_text()))


def draw_charts(results, pages, folder):
    if any(suite in results.suites for suite in JOBS):
        # From the pages, which also hold the suites that these results lack.
        texts = dict(found for page in pages for found in MARKED.findall(page.read_text()))
        tables = [table for suite in JOBS if (table := rows_of(texts.get(suite, "")))]
        cases = {row[0]: dict(zip(header[1:], row[1:], strict=True)) for header, *rows in tables for row in rows}
        gpus = " and ".join(dict.fromkeys(row[-1] for row in rows_of(texts["headline"])[1:]))
        charts.draw_over_expert(cases, gpus, folder / "expert.svg")
    if {"design", "fields"} <= results.suites.keys():
        records = results.suites["design"] | results.suites["fields"]
        charts.draw_speedups(records, results.gpus("design", "fields"), folder / "kernels.svg")
    if "sizes" in results.suites:
        charts.draw_sweeps(results.suites["sizes"], results.gpus("sizes"), folder / "sizes.svg")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="an item in a later file replaces an earlier one")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parent.parent, help="the checkout")
    parser.add_argument("--no-chart", action="store_true")
    options = parser.parse_args()
    documents = [json.loads(path.read_text()) for path in options.results]
    if any(document.get("quick") for document in documents):
        parser.error("the times of a run with --quick mean nothing; measure without it")

    results = Results(documents)
    patterns = "README.md", "docs/performance.md", "docs/performance/*.md"
    pages = [page for pattern in patterns for page in options.root.glob(pattern)]
    for page in pages:
        fill_page(page, results)
    if not options.no_chart:
        draw_charts(results, pages, options.root / "docs" / "performance")


if __name__ == "__main__":
    main()
