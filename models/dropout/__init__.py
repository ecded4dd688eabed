"""The dropout network, its training, and the same network sampled in full."""
