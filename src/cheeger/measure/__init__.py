"""Lengths and areas of the borders between labels."""
