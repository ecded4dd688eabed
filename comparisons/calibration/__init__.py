"""Simulation-based calibration: whether a model is right across its whole prior."""
