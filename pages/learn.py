"""How does all this work? Lessons, a map of the methods, a glossary, and a plan for teachers."""

import streamlit as st

from labelsift.lessons.catalogue import LESSONS
from labelsift.lessons.texts import markdown, text_of
from parts import families, lesson, settings, text
from parts.settings import READINGS, control

titles = {name: f"{at}. {text_of(name).title}" for at, name in enumerate(LESSONS, 1)} | READINGS
with st.sidebar:
    st.header("labelsift", anchor=False)
    name = st.radio(
        "Learn", titles, format_func=titles.__getitem__, on_change=lesson.reset, **control("lesson")
    )

text.lead(titles[name])
if name in LESSONS:
    lesson.draw(name)
elif name == "families":
    families.draw()
else:
    with st.container(key="prose"):
        st.markdown(markdown(name))

names = list(titles)
with st.container(horizontal=True):
    for step, icon in [(-1, "back"), (1, "forward")]:
        if 0 <= (at := names.index(settings.current().lesson) + step) < len(names):
            st.button(
                titles[names[at]].replace(".", "\\.", 1),
                icon=f":material/arrow_{icon}:",
                on_click=lesson.reset,
                kwargs={"lesson": names[at]},
            )
