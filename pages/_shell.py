"""Runs before every page: navigation, the sidebar, and the net under all errors."""

import logging

import streamlit as st

from labelsift import InputError
from parts import settings, sidebar, text, visitor, workspace

# A Material icon here would be fetched from Google.
st.set_page_config(page_icon="🏷️", layout="wide")
page = st.navigation(
    [
        st.Page("overview.py", title="Overview", icon=":material/insights:", default=True),
        st.Page("data.py", title="Data", icon=":material/table:"),
        st.Page("joint.py", title="Confusions", icon=":material/grid_on:"),
        st.Page(
            "noise_rates.py",
            title="Noise rates",
            icon=":material/show_chart:",
            url_path="noise-rates",
        ),
        st.Page("map.py", title="Map", icon=":material/scatter_plot:"),
        st.Page("prune.py", title="Prune", icon=":material/content_cut:"),
        st.Page("review.py", title="Review and export", icon=":material/fact_check:"),
        st.Page("methods.py", title="Methods", icon=":material/model_training:"),
    ],
    position="top",
)
st.set_page_config(page_title=f"{page.title} · labelsift")
text.style()
try:
    settings.restore()
    visitor.identify()
    workspace.advance()
    sidebar.draw()
    settings.publish()
    if workspace.announce(on_data_page=page.title == "Data"):
        page.run()
except InputError as error:
    text.failure(str(error))
except Exception:
    logging.getLogger("labelsift").exception("The page %s failed", page.title)
    text.failure(
        "This step failed, so there is no result to show. Your data and reviews are kept. "
        "The server's log has the details."
    )
