import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import InputError
from tracker_ros.evaluation.labels import read_boxes, write_boxes

EXPECTED = [[1.5, 2, 30, 40], [np.nan] * 4, [5, 6, 70, 80]]


def read(folder, text, encoding="utf-8"):
    (folder / "labels.txt").write_bytes(text.encode(encoding))
    return read_boxes(folder / "labels.txt")


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,30,40\nnan,nan,nan,nan\n5,6,70,80\n",
        "1.5\t2\t30\t40\r\nNaN\tNaN\tNaN\tNaN\r\n5\t6\t70\t80",
        " 1.5  2  30  40\n0 0 0 0\n\n5, 6, 70, 80\n\n",
        "\ufeffLabels of run 7\nX;Y;Width;Height\n1,5;2;30;40\nNAN;NAN;NAN;NAN\n5;6;70;80\n;;;\n",
        '"1.5","2","30","40",\nnan,nan,nan,nan,\n5,6,70,80,\n',
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, text):
    np.testing.assert_array_equal(read(tmp_path, text), EXPECTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n1,2,3\n", "labels.txt:2"),
        ("1,2,3,4,5,6,7,8\n", "labels.txt:1"),
        ("1,2,3,x\n1,2,3,4\n", "labels.txt:1"),
        ("1,2,3,4\nlost\n", "labels.txt:2"),
        ("# a note\n#DIV/0!,2,3,4\n1,2,3,4\n", "labels.txt:2"),
        ("1,2,inf,4\n", "labels.txt:1"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "must be x, y, w, h"),
        ("\n", "no boxes"),
    ],
)
def test_doubtful_labels_are_refused_with_their_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_utf16_is_refused_with_the_fix(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, "1,2,3,4", "utf-16")


@given(st.lists(st.tuples(*[st.floats(0.01, 9000)] * 4), min_size=1, max_size=5))
def test_written_boxes_read_back(tmp_path_factory, boxes):
    path = tmp_path_factory.getbasetemp() / "boxes.txt"
    write_boxes(path, np.array(boxes))
    np.testing.assert_allclose(read_boxes(path), boxes, atol=1e-3)


@pytest.mark.parametrize(
    "header",
    [
        "xtl,ytl,xbr,ybr",
        "x_center,y_center,width,height",
        "Center X;Center Y;W;H",
        "cx cy w h",
        "# xmin, ymin, xmax, ymax",
        "top,left,height,width",
        "a,b,c,d",
    ],
)
def test_a_header_that_may_mean_something_else_is_refused(tmp_path, header):
    with pytest.raises(InputError, match=r"labels\.txt:1: the columns must be x, y, w, h"):
        read(tmp_path, f"{header}\n1,2,3,4\n")


@pytest.mark.parametrize(
    "header",
    [
        "xtl,ytl,width,height",
        "bbox_x\tbbox_y\tbbox_w\tbbox_h",
        "X (px), Y (px), Width (px), Height (px)",
        "# left top w h",
        "# drawn by me, on Monday, at home, quickly",
        "Run 7,,,",
    ],
)
def test_our_columns_by_other_names_and_titles_are_read(tmp_path, header):
    assert read(tmp_path, f"{header}\n1,2,3,4\n").tolist() == [[1, 2, 3, 4]]
