"""What the app is for, and two ways into it. It stands above the first page until the visitor dismisses it."""

import streamlit as st

from fslviz.app.link import Link
from fslviz.app.pages import go_to
from fslviz.app.visit import visit
from fslviz.glossary import TERMS

_COOKIE = "fslviz_welcomed"
_REMEMBER = f'<script>document.cookie = "{_COOKIE}=1; max-age={400 * 86_400}; SameSite=Lax";</script>'


def welcome(link: Link) -> None:
    if _COOKIE in st.context.cookies:
        return
    if visit().welcomed:
        st.container(key="unseen-welcome").html(_REMEMBER, unsafe_allow_javascript=True)
        return
    row = st.container(horizontal=True, vertical_alignment="center", border=True, key="welcome")
    row.markdown(
        "**fslviz explores few-shot image classification,** which learns new classes from a few labelled pictures. "
        f"{TERMS['episode']} Below, the simple method ProtoNet meets GPN, which also knows the classes' names, "
        "and GML, which labels the easiest pictures first.",
        width="stretch",
    )
    ways = row.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall")
    if ways.button("Start lesson 1", icon=":material/school:", on_click=link.want, args=("lesson", 1)):
        go_to("learn")
    if ways.button("Label my pictures", icon=":material/label:"):
        go_to("classify")
    ways.button("Dismiss", type="tertiary", on_click=setattr, args=(visit(), "welcomed", True))
