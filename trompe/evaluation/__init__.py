"""Asks an observer about a dataset, scores what it says, and reports. See `run.evaluate`."""

MODULES = ("matplotlib", "openai", "scipy", "sklearn", "statsmodels")
"""Those of the extra `eval` that every evaluation needs."""
