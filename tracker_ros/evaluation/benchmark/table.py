"""The table that `bench` prints."""

from __future__ import annotations

from typing import Any

COLUMNS = {
    "median": ("tracking", "median"),
    "p99": ("tracking", "p99"),
    "mean": ("tracking", "mean"),
    "= crop": ("tracking", "crop"),
    "+ graph": ("tracking", "graph"),
    "+ rest": ("tracking", "rest"),
    "lost": ("lost", "median"),
    "lost p99": ("lost", "p99"),
}


def format_table(rows: list[dict[str, Any]], reference: str) -> str:
    """Milliseconds a frame, and each mean as a multiple of the reference tracker's."""
    means = {(r["size"], r["tracker"]): (r["tracking"] or {}).get("mean") for r in rows}
    lines = [["ms a frame", *COLUMNS, f"/ {reference}", "start s", "peak MB"]]
    for row in rows:
        own, other = (means[row["size"], name] for name in (row["tracker"], reference))
        figures = [(row[phase] or {}).get(figure) for phase, figure in COLUMNS.values()]
        figures += [own / other if own and other else None, row["start_s"]]
        cells = ["-" if figure is None else f"{figure:.2f}" for figure in figures]
        lines.append([f"{row['size']} {row['tracker']}", *cells, str(row["peak_mb"])])
    return "\n".join(f"{label:14}" + "".join(f"{c:>9}" for c in cells) for label, *cells in lines)
