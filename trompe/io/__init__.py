"""Plumbing that every package uses: files, tables, hashes, progress, the machine and the Hub."""
