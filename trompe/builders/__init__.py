"""Writes a dataset's shards and manifest, and previews, verifies, pushes and exports it."""
