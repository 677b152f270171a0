import pytest

from trompe.evaluation.figures import CaptionedFigure


@pytest.fixture(scope="session")
def layouts_saved():
    return set()


@pytest.fixture(autouse=True)
def each_layout_of_a_figure_is_saved_once(layouts_saved, monkeypatch):
    """The pages make dozens of like reports. All figures are built, but saving one is slow."""
    save = CaptionedFigure.save

    def save_if_new(captioned, path):
        figure = captioned.figure
        layout = (captioned.name, len(figure.axes), *figure.get_size_inches())
        if layout in layouts_saved:
            return ""
        layouts_saved.add(layout)
        return save(captioned, path)

    monkeypatch.setattr(CaptionedFigure, "save", save_if_new)
