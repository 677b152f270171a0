"""The human baseline: a public site that asks, a private key that scores, and people's measures."""
