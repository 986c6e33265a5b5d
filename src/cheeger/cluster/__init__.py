"""Clustering by balanced cuts, as a scikit-learn estimator."""
