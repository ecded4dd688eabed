"""A user's own PyMC model: finding it in a file, and solving it without MCMC."""
