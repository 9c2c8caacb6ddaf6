"""A QR code of the present view, to project for a class."""

from urllib.parse import urlencode

import segno
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.app.launch import LAUNCH
from fslviz.app.link import Link

_LONGEST = 600  # characters. A denser code could not be read from the back of a room.


def invitation_button(place: DeltaGenerator) -> bool:
    about = "Show a QR code of this view, for the room to scan."
    return bool(LAUNCH.class_url) and place.button(
        "QR code", "invite", about, icon=":material/qr_code_2:", type="tertiary"
    )


@st.dialog("Open this on your own device", width="medium")
def invitation(link: Link) -> None:
    assert LAUNCH.class_url
    page = f"{LAUNCH.class_url.rstrip('/')}/{link.path}"
    # A student should meet a lesson's question, and not the room's answer.
    query = {
        str(name): value
        for name, value in link.shown.items()
        if name not in ("present", "choice", "frame", "picks")
    }
    address = max(
        (each for each in (page, f"{page}?{urlencode(query)}") if len(each) <= _LONGEST),
        key=len,
        default=page,
    )
    code = segno.make_qr(address, error="L").png_data_uri(scale=10, border=3)
    with st.container(key="invitation", horizontal_alignment="center"):
        st.image(code)
        st.code(LAUNCH.class_url, None, width="content")
