import shutil
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from chromium import PROGRAM, ROOT, chromium, lead, new_tab, serving


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.skipif(not PROGRAM or not shutil.which("git"), reason="needs Chromium and git")
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_opens_from_any_folder(source, tmp_path):
    target = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    run(*pip, "--target", target, source(tmp_path))
    assert {path.name.partition("-")[0] for path in target.iterdir()} == {"bin", "labelsift"}
    command = [target / "bin" / "labelsift", "--no-browser", "--port"]
    with serving(command, cwd=tmp_path, PYTHONPATH=str(target)) as address, chromium() as browser:
        page = new_tab(browser)
        page.goto(f"{address}/?data=fashion")
        expect(lead(page)).to_contain_text("of the 6,000 labels look wrong")
        if (
            sys.platform == "linux"
        ):  # where all of 127.* is this machine, and a stand-in for outside
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.2", int(address.rpartition(":")[2])))
