from tests.small import subset


def drawn_rows(preset, limit, **settings):
    """Rows of the test split, spread over its conditions, with their images."""
    chosen = subset(preset, limit=limit, **settings)
    rows = list(chosen.plans()["test"])
    images = chosen.generator.renderer(gpu=False, rows=limit).draw(rows)
    return [row | drawn for row, drawn in zip(rows, images, strict=True)]
