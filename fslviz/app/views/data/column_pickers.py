"""Say which column of a table is which."""

from dataclasses import replace

import streamlit as st

from fslviz.app.datasets import Request
from fslviz.data.tables.columns import Columns, format_columns, parse_columns
from fslviz.storage import key_of

_TITLES = {"path": "Pictures", "label": "Labels", "domain": "Domains", "group": "Groups", "split": "Splits"}
_MOST_OFFERED = 200  # A table of vectors has thousands of columns.


def column_pickers(
    columns: Columns, request: Request, place: str, layout: str | None = None
) -> Request | None:
    """The request to open, once the user has chosen. With a `layout`, the folders are offered as well."""
    headings = list(dict.fromkeys([*columns.headings[:_MOST_OFFERED], *columns.roles.values()]))
    key = f"columns {place} {key_of(request.data, headings, columns.roles)}"
    for role in _TITLES:  # Given as an index, a column could not be cleared.
        st.session_state.setdefault(f"{key} {role}", columns.roles.get(role))
    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        picked = {
            role: st.selectbox(
                title,
                headings,
                None,
                placeholder="one-hot columns" if role == "label" and columns.one_hot else "no column",
                width=145,
                key=f"{key} {role}",
            )
            for role, title in _TITLES.items()
        }
        by_table = st.form_submit_button("Use these columns", type="primary")
        by_folders = layout and st.form_submit_button("Go by the folders")
    if by_folders:
        return replace(request, layout=layout, columns=None)
    if not by_table:
        return None
    # A blank leaves out a column that fslviz would otherwise take.
    roles = parse_columns(request.columns) | {
        role: heading or "" for role, heading in picked.items() if heading or role in columns.roles
    }
    return replace(request, columns=format_columns(roles))
