"""Start the app on this machine."""

import json
import os
import signal
import subprocess
import sys
from typing import Any

from labelsift.base.folders import app_folder

LAUNCH = "LABELSIFT_LAUNCH"  # set by `launch` alone; it lifts the rules for hosted copies


def launch(opening: dict[str, Any], port: int | None, browser: bool) -> int:
    """Run until interrupted. `opening` holds the arguments of `load` for a first data set."""
    command = [sys.executable, "-m", "streamlit", "run", "pages/_shell.py"]
    command += [
        "--server.address=127.0.0.1",
        "--server.fileWatcherType=none",
        "--server.maxUploadSize=2000",
    ]
    command += ["--server.allowedHosts=127.0.0.1", "--server.allowedHosts=localhost"]
    command += [f"--server.port={port}"] if port else []
    command += [] if browser else ["--server.headless=true"]
    environment = os.environ | {LAUNCH: json.dumps(opening)}
    with subprocess.Popen(command, cwd=app_folder(), env=environment) as server:
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        try:
            return server.wait()
        except KeyboardInterrupt:
            server.terminate()
            return 130


def opening() -> dict[str, Any] | None:
    """What the `labelsift` command was asked to open; None in a hosted copy."""
    return json.loads(os.environ[LAUNCH]) if LAUNCH in os.environ else None
