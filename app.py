"""The dashboard: `streamlit run app.py`, or `holotf`."""

import streamlit as st

from holotf.dashboard.server import announce_address, draw_page

app = st.App(draw_page, lifespan=announce_address)
