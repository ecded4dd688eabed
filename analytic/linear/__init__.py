"""What the Gaussian scenarios share: least squares, and the posterior given the noise."""
