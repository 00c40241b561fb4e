"""A model folder's card: its provenance, for people to read."""

from __future__ import annotations

from typing import Any

from tracker_ros.runtime.model import FORMAT, Model

CARD = "card.txt"
TITLES = {
    "terms": "Terms of the data",
    "validation": "Losses on held-out clips",
    "scores": "Scores",
}


def write_card(model: Model) -> None:
    lines = [f"{model.kind}, model format {FORMAT}", "", *_lines(model.provenance)]
    (model.folder / CARD).write_text("\n".join(lines).rstrip() + "\n", encoding="utf-8")


def _lines(facts: dict[str, Any], indent: str = "") -> list[str]:
    lines = []
    for key, value in facts.items():
        title = f"{indent}{TITLES.get(key, key.replace('_', ' ').capitalize())}:"
        if isinstance(value, dict):
            lines += [title, *_lines(value, indent + "  ")]
        else:
            lines.append(f"{title} {', '.join(value) if isinstance(value, list) else value}")
    return lines
