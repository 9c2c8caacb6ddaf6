"""streamlit run app.py"""

import streamlit as st

from fslviz.app.server import MIDDLEWARE, SCRIPT, lifespan

# Streamlit looks for this very call when it decides how to serve the file.
app = st.App(SCRIPT, lifespan=lifespan, middleware=MIDDLEWARE)
