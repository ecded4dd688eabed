"""Lets a file in this folder run as a command: `python comparisons/beta_bernoulli.py --json`."""

import runpy
import sys


def run_command(*words: str) -> None:
    """Run `bayesbook WORDS...` with the script's own arguments after them."""
    sys.argv[1:1] = words
    runpy.run_module("bayesbook", run_name="__main__")
