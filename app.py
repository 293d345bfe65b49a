"""The app, for `streamlit run app.py`. The `labelsift` command also opens local files."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st


@asynccontextmanager
async def warm(_: st.App) -> AsyncIterator[None]:
    """Pay for the imports before the server answers, so that the first visitor does not."""
    import labelsift as ls

    ls.audit(ls.load_sample("iris"), progress=False).plot_joint().to_json()
    gc.freeze()  # or every full collection would walk all of torch again
    yield


app = st.App(Path(__file__).parent / "pages" / "_shell.py", lifespan=warm)
