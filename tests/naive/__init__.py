"""Slow, obvious twins of the compiled code. They import nothing from the package."""
