"""The classification methods, one to a file, behind one interface."""
