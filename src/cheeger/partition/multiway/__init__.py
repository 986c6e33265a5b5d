"""Cuts into any number of parts."""
