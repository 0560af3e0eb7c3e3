"""Scores beside their baselines. Returns data and draws nothing."""
