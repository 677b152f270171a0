"""The pages, in one browser."""
