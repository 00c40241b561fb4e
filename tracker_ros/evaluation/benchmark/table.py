"""The tables that `bench` prints."""

from __future__ import annotations

from typing import Any

COLUMNS = {
    "median": ("tracking", "median"),
    "p99": ("tracking", "p99"),
    "p99/med": ("tracking", "p99_over_median"),
    "mean": ("tracking", "mean"),
    "= crop": ("tracking", "crop"),
    "+ graph": ("tracking", "graph"),
    "+ rest": ("tracking", "rest"),
    "lost": ("lost", "median"),
    "lost p99": ("lost", "p99"),
}


def with_ratios(rows: list[dict[str, Any]], references: list[str]) -> list[dict[str, Any]]:
    """Adds each mean as a multiple of each reference tracker's, at the same size."""
    means = {(r["size"], r["tracker"]): (r["tracking"] or {}).get("mean") for r in rows}

    def ratio(row: dict[str, Any], reference: str) -> float | None:
        own, other = (means[row["size"], name] for name in (row["tracker"], reference))
        return round(own / other, 3) if own and other else None

    return [row | {"mean_over": {name: ratio(row, name) for name in references}} for row in rows]


def format_table(rows: list[dict[str, Any]]) -> str:
    ratios = (f"/ {name}" for name in rows[0]["mean_over"])
    lines = [["ms a frame", *COLUMNS, *ratios, "start s", "peak MB"]]
    for row in rows:
        figures = [(row[phase] or {}).get(figure) for phase, figure in COLUMNS.values()]
        figures += [*row["mean_over"].values(), row["start_s"]]
        cells = ["-" if figure is None else f"{figure:.2f}" for figure in figures]
        lines.append([f"{row['size']} {row['tracker']}", *cells, str(row["peak_mb"])])
    return _aligned(lines)


def format_crowds(rows: list[dict[str, Any]]) -> str:
    names = {"tracked": "tracked", "over_one": "time / one", "mb_each": "MB each"}
    lines = [[f"{rows[0]['targets']} targets", *names.values()]]
    for row in rows:
        cells = ["-" if row[name] is None else f"{row[name]:.1f}" for name in names]
        lines.append([row["tracker"], *cells])
    return _aligned(lines)


def _aligned(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for label, *cells in lines
    )
