"""Mathematics that only the chapters use."""
