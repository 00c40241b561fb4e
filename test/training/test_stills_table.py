import pytest

from tracker_ros import InputError
from tracker_ros.training.stills_table import read_stills_table


@pytest.mark.parametrize(
    "text",
    [
        "file,x,y,w,h,label\ncats/a.jpg,1.5,2,30,40,cat\n",
        "\ufeffMine\r\n\r\nLabel;File;X;Y;Width;Height\r\ncat;cats\\a.jpg;1,5;2;30;40\r\n;;;;;\r\n",
        '"file", "x", "y", "w", "h", "label"\n\n"cats/a.jpg", 1.5, 2, 30, 40, "cat",\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "boxes.csv").write_bytes(text.encode())
    expected = [(tmp_path / "cats/a.jpg", (1.5, 2, 30, 40), "cat", None)]
    assert list(read_stills_table(tmp_path / "boxes.csv")) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,x,y,w,h\n\na.jpg,1,5,2,30,40\n", "boxes.csv:3: .* more cells"),
        ("file,x,y,w,h\na.jpg,1,2\n", "boxes.csv:2: .* four numbers"),
        ("a.jpg,1,2,3,4\n", "needs the header"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(tmp_path, text, cause):
    (tmp_path / "boxes.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        list(read_stills_table(tmp_path / "boxes.csv"))
