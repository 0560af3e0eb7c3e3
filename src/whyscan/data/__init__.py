"""Folders and tables to typed records with splits and groups."""
