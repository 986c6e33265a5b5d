"""The `cheeger` command. It parses and displays; the work is done by the library."""

from cheeger.cli.group import main

__all__ = ["main"]
