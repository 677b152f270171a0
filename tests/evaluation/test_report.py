import csv
import getpass
import json
import re
import socket
import subprocess
import sys
from html.parser import HTMLParser

import datasets
import pytest
from pytest import approx

from tests.evaluation import tiny_models
from tests.evaluation.runs import Simulated, picture, run, trials
from tests.study.participant import chromium, needs_chromium
from trompe.cli import main
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.report.runs import Run
from trompe.evaluation.statistics.comparisons import comparisons
from trompe.evaluation.trials import Reply

HOSTILE = '=HYPERLINK("x") <script>alert(1)</script> <img src=//x> {{ 7*7 }} \ud800'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.links, self.texts = set(), [], [], []
        self.anchors = []
        self.feed(path.read_text(encoding="utf-8").partition("<body>")[2])

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name == "src"]
        self.links += [value for name, value in attributes if name == "href"]
        self.anchors += [f"#{value}" for name, value in attributes if name == "id"]

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def trompe(*arguments):
    main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def compared(slant, illusions, tmp_path_factory):
    """A report on both benchmarks, and the folder that holds it and its runs."""
    runs = tmp_path_factory.mktemp("runs")
    run(slant, Simulated(lambda trial: 0.6 * trial["truth"], "graded"), runs / "graded")
    run(slant, "baseline:sign", runs / "sign", limit=100)
    design = {"shots": [0, 2], "contexts": ["icl2"], "views": ["plain", "shrink:4"]}
    hostile = Simulated(lambda trial: HOSTILE if trial["scale"] > 1 else trial["shape"])
    run(illusions, hostile, runs / "$hostile$", **design)
    trompe("report", *sorted(runs.iterdir()), "--out", runs / "all.html")
    return runs


def test_the_page_needs_no_other_file_and_its_links_lead_to_tables_and_figures(compared):
    page = Page(compared / "all.html")
    assert page.sources and all(source.startswith("data:image/") for source in page.sources)
    files = [link for link in page.links if link not in page.anchors]
    assert {compared / link for link in files} == set(compared.glob("all_files/[!.]*"))
    stems = {
        suffix: {link.removesuffix(suffix) for link in files if link.endswith(suffix)}
        for suffix in (".csv", ".tex", ".pdf", ".svg")
    }
    assert stems[".tex"] == {stem for stem in stems[".csv"] if not stem.endswith(".trials")}
    assert stems[".svg"] == stems[".pdf"]
    figures = {stem.split(".")[1] for stem in stems[".svg"]}
    assert figures == {
        *("answer-against-truth", "anchors", "sign-accuracy", "magnitude", "flips"),
        *("shape-against-scene", "recall-by-shots", "recall-by-view", "confusions"),
        "psychometric-curve",
    }
    assert any("model-digitised" in text for text in page.texts)
    assert any(text.startswith("Slope of the answer's magnitude") for text in page.texts)


def test_the_page_opens_with_who_is_better(compared):
    texts = Page(compared / "all.html").texts
    assert texts[1].startswith("The runs saw 2 different sets of images")
    opening = texts[: texts.index("Results: shape task")]
    assert any(text.startswith("Measured by Error, sign is clearly better") for text in opening)


def test_every_name_in_a_table_file_is_on_the_page_beside_its_title(compared):
    texts = [text.lower().replace(" ", "_") for text in Page(compared / "all.html").texts]
    assert texts[texts.index("paper_shape") - 1] == "shape_(substring)"
    for path in compared.glob("all_files/*.csv"):
        rows = [] if "trials" in path.name else table(path)
        names = {re.sub("_(low|high)$", "", name) for row in rows for name in row}
        names.discard("threshold_reason")  # the page has it in the note of a threshold
        assert names | {row.get("outcome", "run") for row in rows} <= {*texts}, path


@needs_chromium
def test_on_a_phone_every_cell_is_in_view_and_wrong_examples_look_wrong(compared):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 664})
        page.goto((compared / "all.html").as_uri())
        page.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
        edges = page.eval_on_selector_all(
            "td, .example, dd", "all => all.map(one => one.getBoundingClientRect().right)"
        )
        assert 300 < max(edges) <= 390 == page.evaluate("document.documentElement.scrollWidth")
        title = "cell => getComputedStyle(cell, '::before').content"
        assert page.locator("td", has_text="17.0°").first.evaluate(title) == '"Error"'
        looks = page.eval_on_selector_all(
            ".example",
            """all => all.map(one => [
                one.querySelector('.verdict').textContent, getComputedStyle(one).borderLeftColor
            ])""",
        )
    colours = dict(looks)
    assert colours["✓ right"] == colours["✓ within 10°"] != colours["✗ off by over 10°"]
    assert colours["✗ off by over 10°"] == colours["✗ no clear answer"]


def test_examples_have_their_ids_and_their_answers_in_words(illusions, tmp_path):
    asked = run(illusions, lambda t: f"Scene: {t['scene']}", tmp_path, tasks=["both"], limit=1)[0]
    trompe("report", tmp_path, "--out", tmp_path / "all.html")
    shape, scene = asked["shape"], asked["scene"]
    words = {asked["id"], f"shape: {shape}, scene: {scene}", f"shape: unclear, scene: {scene}"}
    assert words | {"✗ wrong"} <= {*Page(tmp_path / "all.html").texts}


def test_a_local_models_run_gets_a_whole_report(slant, tmp_path):
    model = tiny_models.save(tiny_models.smolvlm, tmp_path / "model")
    asked = ["--task", "graded", "--limit", 8, "--batch", 37, "--max-tokens", 2]
    trompe("eval", slant, "--model", f"hf:{model}", "--out", tmp_path / "tiny", *asked)
    texts = Page(tmp_path / "tiny/report.html").texts
    errors = [abs(trial["answer"] - trial["truth"]) for trial in trials(tmp_path / "tiny")]
    error = f"{sum(errors) / 8:.1f}°"
    assert texts[0].startswith("tiny failed the digit check")  # its weights are random
    assert any(text.startswith("tiny is the only run") and error in text for text in texts[:4])
    assert {error, "Likeliest reply and weighted answer"} <= {*texts}
    assert len({trial["id"] for trial in trials(tmp_path / "tiny")} & {*texts}) >= 3
    latex = (tmp_path / "tiny/report_files/slant-test.headline.tex").read_text()
    assert f"tiny & graded, technical & 8 & {error[:-1]}" in latex
    assert str(tmp_path) not in (tmp_path / "tiny/report.html").read_text(encoding="utf-8")


def test_replies_stay_text_in_the_page_and_in_the_csv(compared):
    page, shown = Page(compared / "all.html"), HOSTILE.replace("\ud800", "?")
    assert shown in page.texts and "script" not in page.tags
    replies = {row["reply"] for row in table(compared / "all_files/shapes-test.trials.csv")}
    assert f"'{shown}" in replies


def test_a_formula_is_disarmed_wherever_a_spreadsheet_may_start_a_cell(illusions, tmp_path):
    run(illusions, lambda _: "cat;=1+1\n\uff0bA1", tmp_path / "run", limit=1)
    trompe("report", tmp_path / "run", "--out", tmp_path / "report.html")
    [trial] = table(tmp_path / "report_files/shapes-test.trials.csv")
    assert trial["reply"] == "cat;'=1+1\n'\uff0bA1"


def test_trivial_observers_stand_beside_the_headline(compared):
    rows = {row["run"]: row for row in table(compared / "all_files/slant-test.headline.csv")}
    assert float(rows["graded"]["gain"]) == approx(0.6)
    assert float(rows["always 0°"]["error"]) == approx(42.5)
    assert float(rows["right sign, always 45°"]["sign_accuracy"]) == 1
    assert {"17.0°", "42.5°", "0.600"} < set(Page(compared / "all.html").texts)


def test_runs_are_compared_on_the_images_that_both_saw(compared):
    rows = {row["outcome"]: row for row in table(compared / "all_files/slant-test.comparisons.csv")}
    assert {row["images"] for row in rows.values()} == {"100"}
    assert (float(rows["gain"]["change"]), float(rows["gain"]["p_holm"])) == approx(
        (-0.6, 0), abs=1e-6
    )
    assert (float(rows["sign_accuracy"]["change"]), rows["sign_accuracy"]["p_holm"]) == (0, "1.0")


def test_runs_on_other_pictures_with_the_same_ids_are_not_paired(compared):
    one, other = (Run.read(RunFolder(compared / "sign")).series[0] for _ in range(2))
    for trial in list(other.trials):
        trial["image"] += "0"
    assert comparisons([one, other]) == []


def test_nothing_shows_a_seed_a_path_or_a_name(compared, slant):
    seeds = {918273645, *datasets.load_dataset(str(slant), "slant", split="test")["seed"]}
    private = [*map(str, seeds), str(compared.parent), f"/{getpass.getuser()}/"]
    for path in filter(lambda path: path.is_file(), compared.rglob("*")):
        text = re.sub(r"data:image[^\"]+", "", path.read_text(errors="ignore"))
        assert not [secret for secret in private if secret in text], path
        assert path.suffix == ".pdf" or socket.gethostname() not in re.split(r"[\s\"'/@]", text)


def test_failing_the_digit_check_heads_the_report(illusions, server, tmp_path, capsys):
    server.reads_digits, server.behave = False, lambda _: "I see no image."
    arguments = ["--model", "openai:vlm", "--base-url", server.url, "--out", tmp_path / "vlm"]
    trompe("eval", illusions, *arguments, "--limit", 2)
    assert Page(tmp_path / "vlm/report.html").texts[0].startswith("vlm failed the digit check")
    assert "failed the digit check" in capsys.readouterr().err
    metrics = json.loads((tmp_path / "vlm/metrics.json").read_text())
    assert metrics["digit_check"] == {"read": 0, "shown": 5, "passed": False}


def test_a_dry_run_counts_the_requests_that_the_run_then_makes(slant, server, tmp_path, capsys):
    arguments = ["eval", slant, "--model", "openai:vlm", "--base-url", server.url, "--limit", 2]
    server.behave = lambda _: "Convex, 30°"
    arguments += ["--task", "staged,graded", "--samples", 3, "--out", tmp_path / "run"]
    trompe(*arguments, "--dry-run")
    assert "15 requests to make, 5 of them for the digit check" in capsys.readouterr().out
    assert not server.requests and not (tmp_path / "run").exists()
    trompe(*arguments)
    assert len(server.requests) == 10
    assert "digit check" not in Page(tmp_path / "run/report.html").texts[0]


def test_scoring_can_be_redone_from_the_replies_alone(illusions, tmp_path):
    right = run(illusions, "baseline:truth", tmp_path / "run", limit=6)
    RunFolder(tmp_path / "run").trials.write(
        t | {"answer": None, "status": "unparsed"} for t in right
    )
    # As `trompe report *` would name them, once a report lies beside the runs.
    paths = [tmp_path / name for name in ("all.html", "all_files", "run")]
    trompe("report", *paths, "--rescore", "--out", tmp_path / "all.html")
    assert trials(tmp_path / "run") == right
    assert json.loads((tmp_path / "run/metrics.json").read_text())["conditions"][0]["shape_recall"]


@pytest.mark.parametrize("reply", [Reply("No idea"), Reply(error="HTTP 500")])
def test_a_run_without_one_answer_still_gets_a_report(slant, tmp_path, reply):
    run(slant, lambda _: "", tmp_path / "run", limit=1, tasks=["graded"])
    folder = RunFolder(tmp_path / "run")
    folder.trials.write(trial | reply.fields() for trial in folder.trials.read())
    trompe("report", folder.path, "--rescore", "--out", tmp_path / "report.html")
    [row, *_] = table(tmp_path / "report_files/slant-test.headline.csv")
    assert not row.get("error") and int(row["unparsed"]) + int(row["errors"]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report DATA", "is not a run"),
        ("report DATA --out report.pdf", "name of an .html file"),
        ("eval DATA --model qwen --out RUN", "hf:ID, import:FILE, openai:NAME"),
        ("eval DATA --model baseline:zeor --out RUN", "did you mean 'zero'"),
        ("eval DATA --model hf:a/b --base-url x --out RUN", "a --model that starts with openai:"),
        ("eval DATA --model baseline:zero --shots two --out RUN", "not a whole number"),
    ],
)
def test_a_mistake_on_the_command_line_exits_with_2(slant, tmp_path, capsys, arguments, message):
    places = {"DATA": slant, "RUN": tmp_path / "run"}
    with pytest.raises(SystemExit, match="2"):
        trompe(*(places.get(word, word) for word in arguments.split()))
    assert message in capsys.readouterr().err


def test_a_missing_extra_gives_the_install_line(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "statsmodels", None)
    with pytest.raises(SystemExit, match="1"):
        trompe("report", "run")
    assert 'pip install ".[eval]"' in capsys.readouterr().err


def test_evaluation_imports_nothing_that_builds_data_and_no_torch():
    program = (
        "import sys, trompe.evaluation.run, trompe.evaluation.report.command; print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not modules & {"trompe.generators", "trompe.builders", "trompe.ray_jobs", "torch"}


def test_runs_share_a_section_by_their_images_and_not_by_a_folders_name(slant, illusions, tmp_path):
    trompe("export", slant, "--out", tmp_path / "shapes")
    run(illusions, "baseline:truth", tmp_path / "a", limit=6)
    run(tmp_path / "shapes", "baseline:truth", tmp_path / "b", limit=20)
    run(slant, "baseline:sign", tmp_path / "c", limit=20)
    trompe("report", *(tmp_path / name for name in "abc"), "--out", tmp_path / "all.html")
    assert len(table(tmp_path / "all_files/shapes-test.trials.csv")) == 6
    paired = table(tmp_path / "all_files/shapes-test-2.comparisons.csv")
    assert {row["images"] for row in paired} == {"20"}


def test_sections_do_not_depend_on_the_order_of_runs_and_never_pair_other_labels(tmp_path):
    def scored(folder, slants, out, **design):
        (data := tmp_path / folder).mkdir(exist_ok=True)
        for red in slants:
            (data / f"{red}.png").write_bytes(picture(red))
        lines = ["file_name,signed_slant", *(f"{n}.png,{s}" for n, s in slants.items())]
        (data / "metadata.csv").write_text("\n".join(lines))
        run(data, "baseline:sign", tmp_path / out, **design)
        return tmp_path / out

    runs = [
        scored("pilot", {1: 10, 2: 20}, "a"),
        scored("full", {3: 30, 4: 40}, "b"),
        scored("full", {1: 10, 2: 20, 3: 30, 4: 40}, "c"),
        scored("flipped", {1: -10, 2: -20}, "d"),
    ]
    trompe("report", *runs, "--out", tmp_path / "all.html")
    sections = sorted((tmp_path / "all_files").glob("*.trials.csv"))
    members = [{row["run"] for row in table(path)} for path in sections]
    assert members == [{"d"}, {"b"}, {"a", "c"}]  # a and b share no image
