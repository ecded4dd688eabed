"""Posteriors that have no closed form: quadrature and importance sampling."""
