"""Start the app, and drive it in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
LOCAL = [sys.executable, "-c", "from labelsift.cli import main; main()", "--no-browser", "--port"]
HOSTED = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", "--server.headless=true"]
HOSTED += ["--server.address=127.0.0.1", "--server.port"]
PROGRAM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
PATIENCE = 90_000

expect.set_options(PATIENCE)


@contextmanager
def serving(command, *arguments, cwd=ROOT, **settings):
    """Yields the address. `command` ends in its option for the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, environment = f"http://127.0.0.1:{port}", os.environ | settings
    with subprocess.Popen([*command, str(port), *arguments], cwd=cwd, env=environment) as server:
        try:
            while not _answers(address):
                assert server.poll() is None, "the server stopped"
                time.sleep(0.1)
            yield address
        finally:
            server.terminate()


def _answers(address):
    with suppress(OSError), urllib.request.urlopen(f"{address}/_stcore/health", timeout=5):
        return True
    return False


@contextmanager
def chromium():
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=PROGRAM, args=[*quiet, "--enable-unsafe-swiftshader"]
        )


def new_tab(browser, **options):
    """In a browser profile of its own."""
    page = browser.new_context(**{"viewport": {"width": 1400, "height": 900}} | options).new_page()
    page.context.set_default_timeout(PATIENCE)
    return page


def lead(page):
    return page.locator(".ls-lead")


def settled(page):
    """Wait until the page's script has run to its end."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
    expect(page).to_have_title(f"{title} · labelsift")
    settled(page)


def upload(page, path):
    expect(page.get_by_text("Open a table, NumPy arrays")).to_be_visible()
    page.locator("input[type=file]").first.set_input_files(path)


def choose(page, label, option):
    settled(page)
    page.get_by_role("combobox", name=label).click()
    page.keyboard.type(option)  # a long list draws only the options in view
    page.get_by_role("option", name=option, exact=True).click()


def download(page, label):
    settled(page)
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.path().read_bytes()
