"""Why draws disagree: the known mistake whose posterior they do come from."""
