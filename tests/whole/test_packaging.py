import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from support.documents import ROOT

STAGES = "collector", "deploy", "labeler", "router", "server", "simulator", "trainer"


def test_the_wheel_holds_every_file_of_every_stage():
    for folder in "adapose", *STAGES:
        shutil.copytree(ROOT / folder, f"source/{folder}", ignore=shutil.ignore_patterns("__pycache__", ".*"))
    files = {str(file.relative_to("source")) for file in Path("source").rglob("*") if file.is_file()}
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, "source")
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "./source"], check=True)
    packed = {name for name in zipfile.ZipFile(*Path().glob("*.whl")).namelist() if ".dist-info" not in name}
    assert packed == {"adapose/" + name.removeprefix("adapose/") for name in files}
