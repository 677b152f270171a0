"""The ways of hiding a shape, each in one file or folder that registers it."""
