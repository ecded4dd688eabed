"""Priors, data summaries and exact posteriors, on NumPy and SciPy alone."""
