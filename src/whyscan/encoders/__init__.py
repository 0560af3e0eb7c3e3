"""Backbones, the engines that run them, and the feature cache."""
