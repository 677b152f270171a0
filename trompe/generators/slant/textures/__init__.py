"""The textures that a spec can name, each in one file that registers it."""
