"""The stored format: the manifest, Parquet shards, and reading them from a folder or the Hub."""
