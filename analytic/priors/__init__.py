"""Priors: their families, their special forms, and the text that names them."""
