"""Start the app on this machine."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from contextlib import suppress
from typing import IO, Any

from labelsift.base.errors import InputError
from labelsift.base.folders import app_folder

LAUNCH = "LABELSIFT_LAUNCH"  # set by `start` alone; it lifts the rules for hosted copies
HOST = "127.0.0.1"


def start(
    opening: dict[str, Any], port: int | None, log: IO[bytes] | None = None
) -> tuple[subprocess.Popen[bytes], str]:
    """The server and its address. `opening` holds the arguments of `load` for a first data set."""
    port = _free([port] if port else [*range(8501, 8521), 0])
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true"]
    command += [f"--server.address={HOST}", f"--server.port={port}", "--server.maxUploadSize=2000"]
    command += [f"--server.allowedHosts={HOST}", "--server.allowedHosts=localhost"]
    environment = os.environ | {LAUNCH: json.dumps(opening)}
    server = subprocess.Popen(command, cwd=app_folder(), env=environment, stdout=log, stderr=log)
    return server, f"http://{HOST}:{port}"


def _free(ports: list[int]) -> int:
    for port in ports:
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"Port {ports[0]} cannot be used. Choose another.")


def answers(server: subprocess.Popen[bytes], address: str) -> bool:
    """Wait until it listens, or has stopped."""
    while server.poll() is None:
        with suppress(OSError), socket.create_connection((HOST, int(address.rpartition(":")[2]))):
            return True
        time.sleep(0.1)
    return False


def launch(opening: dict[str, Any], port: int | None, browser: bool) -> int:
    """Run until interrupted."""
    server, address = start(opening, port)
    with server:
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        try:
            if browser and answers(server, address):
                webbrowser.open(address)
            return server.wait()
        except KeyboardInterrupt:
            server.terminate()
            return 130


def opening() -> dict[str, Any] | None:
    """What the command or the notebook asked to open; None in a hosted copy."""
    return json.loads(os.environ[LAUNCH]) if LAUNCH in os.environ else None
