"""docs/api.md and the docstrings, beside the names and signatures in the code."""

import inspect
import json
import re

import pytest

import trompe
from tests.manual.pages import text_of

PUBLIC = {name: getattr(trompe, name) for name in trompe.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
BASES = ("Texture", "Recipe", "Generator", "Benchmark", "Observer", "ChatObserver")
RECORDS = [
    name
    for name, value in PUBLIC.items()
    if inspect.isclass(value) and name not in BASES and not issubclass(value, Exception)
]


def parameters(name):
    return inspect.signature(PUBLIC[name]).parameters


def as_typed(name):
    """A function's signature, without its annotations."""
    bare = [one.replace(annotation=one.empty) for one in parameters(name).values()]
    signature = str(inspect.Signature(bare))
    return name + re.sub(r"'(.*?)'", lambda text: json.dumps(text[1]), signature)


def test_the_page_has_every_public_name_and_no_other():
    assert set(re.findall(r"\btrompe\.(\w+)", text_of("api"))) == {*PUBLIC, "__version__"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_page_has_a_functions_signature(name):
    assert f"### trompe.{name}\n\n`{as_typed(name)}`\n" in text_of("api")


@pytest.mark.parametrize("name", RECORDS)
def test_the_page_has_a_records_fields(name):
    assert f"`trompe.{name}({', '.join(parameters(name))})`" in text_of("api")


@pytest.mark.parametrize("name", BASES)
def test_the_page_names_what_a_subclass_must_define(name):
    [row] = re.findall(rf"(?m)^\| `trompe\.{name}` .*", text_of("api"))
    assert set(re.findall(r"`(\w+)`", row)) >= getattr(PUBLIC[name], "__abstractmethods__", set())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_docstring_has_every_argument_the_result_and_an_example(name):
    sections = re.search(
        r"(?s)\nArgs:\n(.*)\nReturns:\n.*\nExample:\n", inspect.getdoc(PUBLIC[name])
    )
    assert re.findall(r"(?m)^    \**(\w+): ", sections[1]) == list(parameters(name))
