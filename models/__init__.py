"""The PyMC models, the NUTS runner and the dropout network. None sees an exact posterior."""
