"""A model folder's card: its provenance, for people to read."""

from __future__ import annotations

from typing import Any

from tracker_ros.files.writing import write_file
from tracker_ros.runtime.model import FORMAT, Model

CARD = "card.txt"
TITLES = {
    "terms": "Terms of the data",
    "validation": "Losses on held-out clips",
    "scores": "Scores",
}


def write_card(model: Model) -> None:
    lines = [f"{model.kind}, model format {FORMAT}", "", *_lines(model.provenance)]
    write_file(model.folder / CARD, "\n".join(lines).rstrip() + "\n")


def _lines(facts: dict[str, Any], indent: str = "") -> list[str]:
    lines = []
    for key, value in facts.items():
        title = f"{indent}{TITLES.get(key, key.replace('_', ' ').capitalize())}:"
        if isinstance(value, dict):
            lines += [title, *_lines(value, indent + "  ")]
        else:
            lines.append(f"{title} {', '.join(value) if isinstance(value, list) else value}")
    return lines
