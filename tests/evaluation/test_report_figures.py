import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from pytest import approx

from tests.evaluation.runs import run
from trompe.evaluation import fonts
from trompe.evaluation.benchmarks.shapes.figures import figures_of as shape_figures
from trompe.evaluation.benchmarks.slant.figures import figures_of as slant_figures
from trompe.evaluation.figures import STYLE, CaptionedFigure, new_figure
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.report.latex import tabular
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import Table
from trompe.evaluation.statistics.intervals import Estimate

AWKWARD = "[a]_1 50% #2 {b}&$ ~^\\input{x} <|> --\n*é"


def figures_of(draw, data, behaviour, out, **design):
    run(data, behaviour, out, **design)
    series = Run.read(RunFolder(out), "_mine").series
    with matplotlib.rc_context(STYLE):
        return {one.name: one.figure for one in draw(series)}


@pytest.fixture(scope="module")
def figures(illusions, tmp_path_factory):
    def behaviour(trial):
        return "cat" if trial["scene"] == "City" else trial["shape"]

    views = ["blank", "blur:2", "shrink:2", "plain", "shrink:4", "blur:1"]
    out = tmp_path_factory.mktemp("views")
    return figures_of(shape_figures, illusions, behaviour, out, views=views, shots=[0, 1])


def test_a_line_joins_only_the_amounts_of_one_kind_of_view(figures):
    [panel] = figures["recall-by-view"].axes
    views = [label.get_text().replace("\n", ":") for label in panel.get_xticklabels()]
    joined = {tuple(views[round(x)] for x in bars[0].get_xdata()) for bars in panel.containers}
    assert joined == {("plain",), ("shrink:4", "shrink:2"), ("blur:1", "blur:2"), ("blank",)}


def test_chance_is_one_in_the_number_of_classes(figures):
    for name in ("recall-by-view", "recall-by-shots"):
        assert figures[name].axes[0].lines[0].get_ydata() == approx([100 / 6] * 2)
        labels = [text.get_text() for text in figures[name].legends[0].get_texts()]
        assert labels[0].startswith("_mine") and labels[-1] == "chance"
    [panel] = figures["shape-against-scene"].axes
    [marks] = [lines for lines in panel.collections if lines.get_label() == "chance"]
    assert [ends[0][0] for ends in marks.get_segments()] == approx([100 / 6] * 12)


def test_chance_for_the_sign_of_slant_is_a_half(slant, tmp_path):
    figures = figures_of(slant_figures, slant, "baseline:sign", tmp_path, limit=4)
    assert list(figures["sign-accuracy"].axes[0].lines[-1].get_ydata()) == [50, 50]


def test_confusion_cells_hold_their_percentages(figures):
    panel = figures["confusions"].axes[0]
    answers, truths = panel.get_xticklabels(), panel.get_yticklabels()
    cells = {}
    for text in panel.texts:
        column, row = map(int, text.get_position())
        cells[truths[row].get_text(), answers[column].get_text()] = text.get_text()
    assert (cells["dog", "dog"], cells["dog", "cat"], cells["cat", "cat"]) == ("80", "20", "100")
    assert len(cells) == 11


def font_of(character, path):
    builder, names = FontBuilder(1000), [".notdef", "glyph"]
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({ord(character): "glyph"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in names})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Cat", "styleName": "Regular", "psName": "Cat-Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.mark.parametrize("label", ["猫", "猫犬"])
def test_a_label_takes_an_installed_font_that_has_its_script(label, tmp_path, monkeypatch, capsys):
    (tmp_path / "broken.ttf").write_text("not a font")
    installed = [str(tmp_path / "broken.ttf"), font_of("猫", tmp_path / "cat.ttf")]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: installed)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    fonts._fallbacks.cache_clear()
    with matplotlib.rc_context(STYLE):
        figure = new_figure(1, 1)
        figure.add_subplot().set_yticks([0], [label])
        CaptionedFigure("name", "caption", figure).save(tmp_path / "figure.pdf")
    assert b"Cat-Regular" in (tmp_path / "figure.pdf").read_bytes()
    assert label in map(str.strip, ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())
    assert re.findall("no installed font has (.*?),", capsys.readouterr().err) == [*label[1:]]


def awkward_table():
    error = Estimate(-17.3, -20, -14.6, 1, 9)
    rows = [{"run": name, "error": error, "accuracy": Estimate(0.5)} for name in (AWKWARD, '*"`')]
    return tabular(Table("headline", rows, "my\ntask"))


def test_latex_has_the_pages_numbers_and_the_users_text_escaped():
    lines = awkward_table().splitlines()
    assert lines[2] == r"\begin{tabular}{lrr}" and lines[4] == r"Run & Error & Accuracy \\"
    assert lines[6] == (
        r"{[}a]\_1 50\% \#2 \{b\}\&\$ \textasciitilde{}\textasciicircum{}\textbackslash{}"
        r"input\{x\} \textless{}\textbar{}\textgreater{} -{}- {*}é & "
        r"$-$17.3\textdegree{} {\scriptsize [$-$20.0, $-$14.6]} & 50.0\% \\"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_latex_compiles(tmp_path):
    (tmp_path / "table.tex").write_text(awkward_table(), encoding="utf-8")
    paper = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True)
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
