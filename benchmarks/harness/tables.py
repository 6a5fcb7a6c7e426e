"""Results as tables, in aligned text or in Markdown."""


def cell(value):
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def render(header, rows, markdown=False):
    lines = [[cell(value) for value in row] for row in [header, *rows]]
    if markdown:
        lines.insert(1, ["---"] * len(header))
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def rows_of(text):
    """The cells of a Markdown table that `render` made, with its header first."""
    lines = [line for line in text.splitlines() if line.startswith("|") and not line.startswith("| ---")]
    return [[value.strip() for value in line.split("|")[1:-1]] for line in lines]


def with_tuned(results):
    """Adds the records that have figures after `kernel.tune` once more, as the suite SUITE_tuned."""
    tuned = {
        f"{name}_tuned": {item: record for item, record in records.items() if any("_tune" in key for key in record)}
        for name, records in results.items()
    }
    return results | {name: records for name, records in tuned.items() if records}


def suite_table(name, records, markdown=False):
    """A row for each item and a column for each figure, followed by what went wrong."""
    keys = [key for record in records.values() for key, value in record.items() if not isinstance(value, dict)]
    columns = [key for key in dict.fromkeys(keys) if key != "error"]
    rows = [[item, *map(record.get, columns)] for item, record in records.items()]
    failures = [f"- FAILED {failure}" for failure in failures_of(records)]
    gap = [""] if markdown and failures else []
    return "\n".join([render([name, *columns], rows, markdown), *gap, *failures])


def failures_of(records):
    for item, record in records.items():
        if "error" in record:
            yield f"{item}: {record['error']}"
        for system, error in record.get("errors", {}).items():
            yield f"{item} on {system}: {error}"
