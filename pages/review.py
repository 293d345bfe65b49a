"""Is this label right? Then export."""

import streamlit as st

from parts import downloads, reviewer, settings
from parts.settings import control

STEPS = {"review": "1. Review", "export": "2. Export"}

st.segmented_control(
    "Step",
    STEPS,
    format_func=STEPS.__getitem__,
    required=True,
    label_visibility="collapsed",
    **control("step"),
)
if settings.current().step == "review":
    reviewer.draw()
else:
    downloads.draw()
