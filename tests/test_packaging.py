import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support import write_photo

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_source_archive_works_outside_the_checkout(pack, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.so", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, source], check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    # Without `site`, the checkout's editable install cannot stand in for a file that the wheel lacks.
    environment = os.environ | {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"}
    photo = write_photo(tmp_path / "a.jpg", "2025-06-14 12:00")
    command = [sys.executable, "-S", "-m", "edge", "--home", "home", "scan", photo]
    result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert "cat" in result.stdout, result.stderr


def test_using_edgetag_changes_no_setting_of_opencv_or_pillow(home, folder, pack):
    script = f"""
import cv2, PIL.Image
cv2.setNumThreads(3)
limit = PIL.Image.MAX_IMAGE_PIXELS
from edge import Engine
assert Engine({str(home)!r}).scan({str(write_photo(folder / "a.png"))!r}).new == 1
print(cv2.getNumThreads(), PIL.Image.MAX_IMAGE_PIXELS == limit)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3 True\n"
