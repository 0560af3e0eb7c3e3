"""Concepts, and the prompts that are made from them."""
