"""A window in which a box is dragged over a picture. Tk, because headless OpenCV has no windows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2

from tracker_ros.errors import TrackerError
from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.media.drawing import shrunk

LONGEST_SIDE = 960
SMALLEST_DRAG = 3


class RubberBand:
    def __init__(
        self,
        title: str,
        on_box: Callable[[Box], None],
        on_press: Callable[[], None] = lambda: None,
        on_click: Callable[[tuple[float, float]], None] = lambda _: None,
    ) -> None:
        try:
            import tkinter
        except ImportError:
            raise TrackerError("drawing a box needs Tk: install python3-tk") from None
        try:
            self.root = tkinter.Tk()
        except tkinter.TclError as error:
            raise TrackerError(f"cannot open a window to draw the box in: {error}") from None
        self.root.title(title)
        self.root.resizable(False, False)
        self.root.bind("<Escape>", lambda _: self.root.quit())
        self.root.protocol("WM_DELETE_WINDOW", self.root.quit)
        self._on_box, self._on_press, self._on_click = on_box, on_press, on_click
        self._picture = tkinter.PhotoImage()
        self._canvas = canvas = tkinter.Canvas(
            background="black", highlightthickness=0, cursor="cross"
        )
        canvas.pack()
        canvas.create_text(20, 20, text="Waiting for an image", fill="white", anchor="nw")
        canvas.create_image(0, 0, image=self._picture, anchor="nw")
        self._target = canvas.create_rectangle(0, 0, 0, 0, outline="#3ce65a", width=2)
        self._band = canvas.create_rectangle(0, 0, 0, 0, outline="yellow", width=2)
        canvas.bind("<ButtonPress-1>", self._press)
        canvas.bind("<B1-Motion>", self._drag)
        canvas.bind("<ButtonRelease-1>", self._release)
        self._start: tuple[int, int] | None = None
        self._scale: tuple[float, float] | None = None

    @property
    def is_dragging(self) -> bool:
        return self._start is not None

    def show(self, frame: Frame, target: Box | None = None) -> None:
        image = shrunk(frame, LONGEST_SIDE)
        height, width = image.shape[:2]
        self._scale = width / frame.bounds.w, height / frame.bounds.h
        self._picture.configure(
            data=cv2.imencode(".ppm", image)[1].tobytes(), width=width, height=height
        )
        self._canvas.configure(width=width, height=height)
        corners = (target or Box(-9, -9, 0, 0)).rescaled(*self._scale).corners()
        self._canvas.coords(self._target, *corners[0], *corners[2])

    def _press(self, event: Any) -> None:
        if self._scale:
            self._start = event.x, event.y
            self._on_press()

    def _drag(self, event: Any) -> None:
        if self._start:
            self._canvas.coords(self._band, *self._start, event.x, event.y)

    def _release(self, event: Any) -> None:
        start, self._start = self._start, None
        self._canvas.coords(self._band, -9, -9, -9, -9)
        if start and self._scale:
            box = Box.bounding([start, (event.x, event.y)])
            if min(box.w, box.h) >= SMALLEST_DRAG:
                self._on_box(box.rescaled(1 / self._scale[0], 1 / self._scale[1]))
            elif max(box.w, box.h) < SMALLEST_DRAG:
                self._on_click((start[0] / self._scale[0], start[1] / self._scale[1]))


def ask_for_box(frame: Frame) -> Box:
    boxes: list[Box] = []

    def finish(box: Box) -> None:
        boxes.append(box)
        window.root.quit()

    window = RubberBand("Drag a box round the target; Escape cancels", finish)
    window.show(frame)
    window.root.mainloop()
    window.root.destroy()
    if not boxes:
        raise TrackerError("no box was drawn")
    return boxes[0]
