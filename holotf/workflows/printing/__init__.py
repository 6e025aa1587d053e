"""Holograms for a laser printer, a transparency and a pointer.

Film --create_job--> a tile's Plan --engine--> Result --> Sheet --> .pdf, .png, or a ReplayPreview
"""
