"""Figures, shown alike in the app and in notebooks. No Streamlit here."""
