"""The weighted graph, and its builders."""
