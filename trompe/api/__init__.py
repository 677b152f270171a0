"""The functions that `import trompe` offers."""
