"""Two slanted planes side by side, of which one is steeper."""
