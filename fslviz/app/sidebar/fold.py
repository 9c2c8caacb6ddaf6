"""The switch that folds away the settings that a beginner does not need."""

import streamlit as st

from fslviz.app.visit import visit

_KEY = "more settings"


def fold_switch() -> None:
    def remember() -> None:  # Streamlit forgets a widget on the pages that have no sidebar.
        visit().more_settings = st.session_state.get(_KEY, visit().more_settings)

    st.session_state[_KEY] = visit().more_settings
    about = "Show the backbones, the feature space and the rest. A setting that you have changed always stays in view."
    st.toggle("More settings", key=_KEY, help=about, on_change=remember)


def in_view(value: object, default: object) -> bool:
    return visit().more_settings or value != default
