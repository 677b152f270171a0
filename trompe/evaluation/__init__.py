"""Asks an observer about a dataset, scores what it says, and reports. See `run.evaluate`."""

BUDGET = 960
"""The most trials that `trompe threshold` asks in a condition, by default."""
MODULES = ("matplotlib", "openai", "scipy", "sklearn", "statsmodels")
"""Those of the extra `eval` that every evaluation needs."""
