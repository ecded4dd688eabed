"""The functions that mirror the commands, and the results that they return."""
