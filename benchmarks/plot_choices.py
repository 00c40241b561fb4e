"""Draws docs/choosing.png from the first table of docs/choosing.md."""

from pathlib import Path

from matplotlib.figure import Figure

PAGE = Path(__file__).parents[1] / "docs" / "choosing.md"


def main():
    table = next(block for block in PAGE.read_text().split("\n\n") if block.startswith("|"))
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for row in (dict(zip(header, cells, strict=True)) for cells in rows):
        if not row["auc"]:
            continue
        point, is_ours = (float(row["time"]), float(row["auc"])), "`" in row["tracker"]
        axes.scatter(*point, color="C0" if is_ours else "0.6")
        axes.annotate(row["tracker"].strip("`"), point, (5, 4), textcoords="offset points")
    axes.set(xscale="log", xlabel="time a frame on one CPU thread (NanoTrack = 1)", ylabel="AUC")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.12)
    axes.grid(alpha=0.3)
    figure.savefig(PAGE.with_suffix(".png"), dpi=110)


if __name__ == "__main__":
    main()
