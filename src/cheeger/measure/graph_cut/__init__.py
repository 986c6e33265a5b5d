"""Perimeter and total variation as a rescaled graph cut."""
