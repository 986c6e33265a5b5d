"""The border between two classes as a surface: found, fitted in patches, and integrated."""
