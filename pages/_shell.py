"""Runs before every page: navigation, the sidebar, and the net under all errors."""

import logging

import streamlit as st

from labelsift import InputError
from parts import settings, sidebar, tabs, text, visitor, workspace

# A Material icon here would be fetched from Google.
st.set_page_config(page_icon="🏷️", layout="wide")
PAGES = {
    "overview": "Overview",
    "data": "Data",
    "joint": "Confusions",
    "noise_rates": "Noise rates",
    "map": "Map",
    "prune": "Prune",
    "review": "Review and export",
    "methods": "Methods",
    "annotators": "Annotators",
    "learn": "Learn",
}
page = st.navigation(
    [
        st.Page(
            f"{name}.py", title=title, url_path=name.replace("_", "-"), default=name == "overview"
        )
        for name, title in PAGES.items()
    ],
    position="top",
)
st.set_page_config(page_title=f"{page.title} · labelsift")
text.style()
try:
    settings.restore()
    tabs.note_use()
    visitor.identify()
    if page.title == "Learn":
        settings.publish()
        page.run()
    else:
        workspace.advance()
        sidebar.draw(on_annotators=page.title == "Annotators")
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
