"""Our questions and scores inside other harnesses and trainers."""

FORMATS = ("images", "lmms-eval", "vlmevalkit")
"""The formats of `trompe export`."""
ASKING = (
    *("split", "benchmark", "limit", "task", "style", "shots", "context", "view", "prompts"),
    "seed",
)
"""The options of `trompe eval` that decide its questions."""
