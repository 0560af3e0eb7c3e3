"""KEEP's Algorithm 1: from class names and a corpus to concepts with quotations."""
