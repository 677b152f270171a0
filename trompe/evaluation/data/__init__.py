"""Reads a dataset, ours or anyone's, as labelled pictures."""
