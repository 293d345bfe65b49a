"""The app, for `streamlit run app.py`. The `labelsift` command also opens local files."""

from pathlib import Path

import streamlit as st

app = st.App(Path(__file__).parent / "pages" / "_shell.py")
