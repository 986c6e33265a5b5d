"""The `cheeger` command. It parses and displays; the work is done by the library."""

from cheeger.cli.commands import main

__all__ = ["main"]
