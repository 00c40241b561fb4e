from itertools import cycle
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import Box
from tracker_ros.longterm.agenda import SELDOM, Agenda

OLD, FIND = Box(0, 0, 10, 10), Box(50, 50, 10, 10)


def run(tiles, finds, is_known):
    """Each frame's work. `finds` says which calls for a find give one."""
    finds, frames = cycle(finds), []
    search = SimpleNamespace(
        restart=lambda: None,
        take_find=lambda: FIND if next(finds) else None,
        sweep=lambda _, __, tiles: frames[-1].extend(["tile"] * tiles),
        fit_size=lambda _, box: frames[-1].append("fit") or box,
    )
    agenda = Agenda(search, tiles)
    for index in range(40):
        frames.append([])
        if place := agenda.next_place(None, (0, 0), OLD, is_known, index / 30):
            frames[-1].append("old" if place == OLD else "find")
    return frames


budgets, finds = st.integers(1, 8), st.lists(st.booleans(), min_size=1)


@given(budgets, finds, st.booleans())
def test_every_frame_works_within_its_budget_and_every_fitted_find_is_tried(tiles, finds, is_known):
    frames = run(tiles, finds, is_known)
    assert all(1 <= len(work) <= tiles for work in frames)
    tried = [index for index, work in enumerate(frames) if "find" in work]
    fitted = [index + (tiles == 1) for index, work in enumerate(frames) if "fit" in work]
    assert tried == [index for index in fitted if index < len(frames)]


@given(budgets, finds)
def test_false_finds_do_not_crowd_out_the_old_place(tiles, finds):
    frames = run(tiles, finds, is_known=True)
    assert frames[0][-1] == "old"
    for start in range(len(frames) - SELDOM):
        assert any("old" in work for work in frames[start : start + SELDOM + 1])
    assert not any("old" in work for work in run(tiles, finds, is_known=False))
