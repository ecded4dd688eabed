"""Running NUTS on a PyMC model: settings, preconditioning, compiling and the cache."""
