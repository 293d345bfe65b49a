"""The app, for `streamlit run app.py`. The `labelsift` command also opens local files."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st


@asynccontextmanager
async def warm(_: st.App) -> AsyncIterator[None]:
    """Pay for the imports and the first sample before the server answers any visitor."""
    import labelsift as ls
    from labelsift.data.samples import shared_sample

    ls.audit(shared_sample("digits"), progress=False).plot_joint().to_json()
    gc.freeze()  # or every full collection would walk all of torch again
    yield


app = st.App(Path(__file__).parent / "pages" / "_shell.py", lifespan=warm)
