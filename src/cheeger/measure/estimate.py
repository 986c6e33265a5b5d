"""The result of a measurement."""

from cheeger._core.estimate import BoundTest, ConfidenceInterval, Estimate, standard_score

__all__ = ["BoundTest", "ConfidenceInterval", "Estimate", "standard_score"]
