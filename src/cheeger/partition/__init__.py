"""Balanced cuts, by a multilevel solver."""
