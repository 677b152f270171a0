"""Experiments inside models. Each leaves ordinary runs, and a report with its own findings."""
