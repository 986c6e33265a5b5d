"""Cuts in two."""
