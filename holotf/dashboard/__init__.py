"""The Streamlit dashboard: the only part of holotf that imports Streamlit."""
