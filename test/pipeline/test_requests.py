from types import SimpleNamespace

import pytest
from drawn import START

from tracker_ros import Box
from tracker_ros.pipeline.detections import DetectionLog
from tracker_ros.pipeline.history import History
from tracker_ros.pipeline.origin import Origin
from tracker_ros.pipeline.requests import Request, Requests


@pytest.mark.parametrize(
    ("camera", "asked", "is_taken"), [(10**9, 10**9 + 10**7, True), (0, 3, False)]
)
def test_a_stamp_just_past_the_newest_frame_needs_a_camera_that_stamps(camera, asked, is_taken):
    history, rejections = History(), []
    history.add(SimpleNamespace(data=b""), Box(0, 0, 480, 320), camera, 0.0)
    requests = Requests(history, DetectionLog(history, {}, rejections.append), rejections.append)
    requests.add(Request(START, Origin(asked, 0.0)))
    assert not requests.ready
    requests.resolve(1.5)
    assert (len(requests.ready), len(rejections)) == (is_taken, not is_taken)
