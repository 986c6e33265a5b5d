"""The lists of nearest neighbours from which graphs are made, for rows of any width."""
