"""Whether one set of draws comes from one posterior."""
