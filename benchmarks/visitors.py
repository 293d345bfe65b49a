"""Thirty visitors at once on a hosted copy. Each speaks Streamlit's protocol, as a browser does."""

import asyncio
import hashlib
import os
import random
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

from common import markdown, memory_of, seconds
from labelsift.lessons.catalogue import LESSONS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chromium import HOSTED, serving

VISITORS, ROUNDS, PAUSE = 30, 10, (1, 7)  # seconds between two views
CHARTS = [
    f"{page}?rate={rate}" for page in ("joint", "noise-rates", "map", "prune") for rate in (10, 30)
]
TAUGHT = [f"learn?lesson={name}&guess=1" for name in LESSONS]
LARGE = "methods?data=fashion&methods=dividemix&epochs=500"


def opened(address: str) -> Any:
    return connect(
        f"ws{address[4:]}/_stcore/stream",
        subprotocols=["streamlit"],
        max_size=None,
        proxy=None,
        compression=None,
        open_timeout=120,
        ping_interval=None,
    )


async def run_once(socket: Any, link: str) -> list[Any]:
    message, elements = BackMsg(), []
    message.rerun_script.page_name, _, message.rerun_script.query_string = link.partition("?")
    await socket.send(message.SerializeToString())
    while True:
        answer = ForwardMsg.FromString(await socket.recv())
        if answer.HasField("delta"):
            elements.append(answer.delta.new_element)
        elif answer.HasField("script_finished"):
            if answer.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                return elements
            elements = []


async def view(socket: Any, link: str) -> str:
    """A digest of the finished page's charts and text."""
    elements = await run_once(socket, link)
    while any(each.HasField("progress") for each in elements):
        await asyncio.sleep(3)
        elements = await run_once(socket, link)
    page = "".join(
        each.plotly_chart.spec + each.html.body + each.markdown.body for each in elements
    )
    failed = any(each.HasField("exception") for each in elements) or "ls-box failure" in page
    charted = any(each.HasField("plotly_chart") for each in elements)
    return "error" if failed or not charted else hashlib.sha256(page.encode()).hexdigest()


async def alone(address: str) -> dict[str, str]:
    async with opened(address) as socket:
        return {link: await view(socket, link) for link in CHARTS + TAUGHT}


@dataclass
class Crowd:
    address: str
    seen: list[tuple[str, str]] = field(default_factory=list)
    cached: list[tuple[float, bool]] = field(default_factory=list)  # and whether the large job ran
    large: bool = False

    async def timed_view(self, socket: Any, link: str) -> float:
        known, start = any(link == other for other, _ in self.seen), time.perf_counter()
        self.seen.append((link, await view(socket, link)))
        if known:
            self.cached.append((time.perf_counter() - start, self.large))
        return time.perf_counter() - start

    async def visit(self, rng: random.Random) -> None:
        """In a new tab: two lessons and three views."""
        links = rng.sample(TAUGHT, 2) + rng.sample(CHARTS, 3)
        async with opened(self.address) as socket:
            for link in rng.sample(links, len(links)):
                await asyncio.sleep(rng.uniform(*PAUSE))
                await self.timed_view(socket, link)

    async def rounds(self, numbers: range, server: psutil.Process, memory: list[float]) -> None:
        for number in numbers:
            visits = asyncio.gather(
                *(self.visit(random.Random(100 * number + at)) for at in range(VISITORS))
            )
            memory.append(0)
            while not visits.done():
                memory[-1] = max(memory[-1], memory_of(server))
                await asyncio.sleep(0.5)
            await visits

    async def burst(self) -> float:
        async def one() -> float:
            async with opened(self.address) as socket:
                start = time.perf_counter()
                self.seen.append((CHARTS[0], await view(socket, CHARTS[0])))
                return time.perf_counter() - start

        return max(await asyncio.gather(*(one() for _ in range(VISITORS))))

    async def run(self) -> tuple[list[float], float]:
        server, memory = psutil.Process().children()[0], list[float]()
        await self.rounds(range(4), server, memory)
        async with opened(self.address) as socket:
            await run_once(socket, LARGE)
            await asyncio.sleep(8)
            assert any(each.HasField("progress") for each in await run_once(socket, LARGE))
            self.large = True
            await self.rounds(range(4, 6), server, memory)
        self.large = False
        await self.rounds(range(6, ROUNDS), server, memory)
        return memory, await self.burst()


def load() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LABELSIFT_HOME"] = scratch
        with serving(HOSTED) as address:
            expected = asyncio.run(alone(address))
        with serving(HOSTED) as address:
            crowd = Crowd(address)
            memory, burst = asyncio.run(crowd.run())
    times, large = np.array(crowd.cached).T
    rows = [
        ["Views", f"{len(crowd.seen):,}"],
        ["Errors", sum(digest == "error" for _, digest in crowd.seen)],
        [
            "Views that differ from running alone",
            sum(expected[link] != own for link, own in crowd.seen),
        ],
        ["Cached views within two seconds", f"{np.mean(times <= 2):.1%}"],
        [
            "Their median, and their 95th percentile",
            ", ".join(map(seconds, np.quantile(times, [0.5, 0.95]))),
        ],
        [
            "The same while one more visitor trains for hours",
            ", ".join(map(seconds, np.quantile(times[large > 0], [0.5, 0.95]))),
        ],
        ["The last to arrive, if all thirty open one link at once", seconds(burst)],
        ["Peak memory in each round, in GB", " ".join(f"{peak:.2f}" for peak in memory)],
    ]
    return markdown(["", ""], rows)
