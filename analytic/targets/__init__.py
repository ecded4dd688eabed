"""Densities on ℝ^dim whose answers are known exactly, for testing samplers."""
