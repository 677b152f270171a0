"""Thresholds, cue weights and reference observers, as functions of plain arrays."""
