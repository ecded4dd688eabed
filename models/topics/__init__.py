"""Inference methods that only the chapters and the planted bugs use."""
