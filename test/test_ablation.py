import subprocess
import sys
from pathlib import Path

from drawn import walk, write_sequence

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "ablation.py"


def test_every_part_of_recrn_follows_a_drawn_walk(tmp_path):
    write_sequence(tmp_path / "walk", walk(10))
    lines = subprocess.check_output([sys.executable, SCRIPT, tmp_path], text=True).splitlines()
    assert len(lines) == 4
    assert min(float(line.split("auc")[1].split()[0]) for line in lines) > 0.7
