"""Cuts whose objective is, near any partition, the cut plus a price on the sizes of its parts."""
