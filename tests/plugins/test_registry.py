import logging
import random
import shutil
import sys
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pytest

import trompe
from trompe.generators.slant.textures.base import TEXTURES
from trompe.io.code import UserCode
from trompe.registry import load_plugin

SOURCE = """
import dataclasses, functools, threading
import numpy as np
from math import sqrt
from os.path import join
import pydantic
import trompe
import helper

GAIN, TABLE, NAMES, LOCK = 2, np.arange(4), {"a", "b"}, threading.Lock()
UNUSED = 1
scaled = functools.partial(np.multiply, 3)

@functools.cache
def wave(n):
    return wave(n - 1) if n else [x * 4 for x in TABLE]

@dataclasses.dataclass
class Curve:
    func: object
    power: float

def first(): return 1
def second(): return 2
CURVE, OPTIONS, PICKED = Curve(abs, 1.5), [first, second], first

class Inner(pydantic.BaseModel):
    def gain(self): return 11

class Base(trompe.Texture):
    _contrast = 9
    inner: list[Inner] = []

    @functools.cached_property
    def chosen(self):
        return sqrt(CURVE.power), join, OPTIONS, PICKED

    @property
    def depth(self):
        return 5

class Mine(Base):
    size: float = 0.1

    def pattern(self, rng, extent, shift=6):
        with LOCK:  # a comment
            return GAIN * scaled(wave(len(NAMES))) + helper.offset() + self.depth + shift
"""
HELPER = "STEP = 7\ndef offset(): return STEP\ndef idle(): return 8"


def digest_of(monkeypatch, old="", new=""):
    assert old in SOURCE + HELPER
    for name, source in (("helper", HELPER), ("mine", SOURCE)):
        monkeypatch.setitem(sys.modules, name, module := type(sys)(name))
        exec(source.replace(old, new), vars(module))
    return UserCode(module.Mine).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 2,", "= 2.5,"),
        ("arange(4)", "arange(5)"),
        ('"b"}', '"c"}'),
        ("multiply, 3", "multiply, 4"),
        ("np.multiply", "np.add"),
        ("x * 4", "x + 4"),
        ("return 5", "return 6"),
        ("0.1", "0.2"),
        ("shift=6", "shift=7"),
        ("STEP = 7", "STEP = 8"),
        ("return STEP", "return -STEP"),
        ("_contrast = 9", "_contrast = 10"),
        ("return 11", "return 12"),
        ("abs, 1.5", "abs, 2.5"),
        ("second], first", "second], second"),
        ("from math", "from cmath"),
        ("from os.path", "from shlex"),
    ],
)
def test_the_hash_follows_all_that_a_class_reaches(monkeypatch, old, new):
    assert digest_of(monkeypatch, old, new) != digest_of(monkeypatch)


@pytest.mark.parametrize(
    ("old", "new"),
    [("a comment", "another\n\n"), ("UNUSED = 1", "UNUSED = 2"), ("return 8", "return 9")],
)
def test_the_hash_ignores_comments_and_code_that_is_not_used(monkeypatch, old, new):
    assert digest_of(monkeypatch, old, new) == digest_of(monkeypatch)


def test_the_hash_of_tensors_loggers_and_random_functions_is_the_same_every_time():
    import torch

    def digest_with(tensor, seed):
        random.seed(seed)
        np.random.seed(seed)
        used = tensor, logging.getLogger(str(seed)), random.choice, random.random, np.random.rand
        return UserCode(lambda: used).digest

    ones, copy, zeros = (make(3, dtype=torch.bfloat16) for make in (*[torch.ones] * 2, torch.zeros))
    assert digest_with(ones, 0) == digest_with(copy, 1) != digest_with(zeros, 0)


def test_a_plug_in_may_import_another_that_is_given_too(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copy(Path(__file__).parents[2] / "examples" / "checks.py", tmp_path / "my_checks.py")
    (tmp_path / "other.py").write_text("import my_checks")
    load_plugin(tmp_path / "my_checks.py")
    load_plugin(tmp_path / "other.py")
    assert TEXTURES["checks"] is sys.modules.pop("my_checks").Checks


def test_a_class_that_cannot_work_is_refused_when_it_is_registered():
    class Unfinished(trompe.Texture):
        kind: Literal["unfinished"] = "unfinished"

    class Nameless(trompe.Texture):
        def pattern(self): ...

    class Dots(Nameless):
        kind: Literal["dots"] = "dots"

    for cls, words in [
        (Unfinished, "must define pattern"),
        (Nameless, "needs a `kind`"),
        (Dots, "are both the texture 'dots'"),
        (dict, "takes a subclass"),
    ]:
        with pytest.raises(trompe.InputError, match=words):
            trompe.register(cls)
    assert not TEXTURES.plugins()


def test_a_plug_in_that_is_no_python_file_is_refused(tmp_path):
    (tmp_path / "spec.toml").touch()
    for name in ("absent.py", "spec.toml"):
        with pytest.raises(trompe.InputError, match="is not a Python file"):
            load_plugin(tmp_path / name)


@pytest.mark.parametrize("image", [np.ones((8, 8)), np.ones((8, 8, 4), np.uint8)])
def test_an_image_that_would_be_stored_wrongly_fails_its_row(image, tmp_path):
    @trompe.register
    class Flat(trompe.Generator):
        kind: ClassVar[str] = "flat"
        size: int = 8

        def columns(self):
            drawn = trompe.Column(name="image", type="image", meaning="", drawn=True)
            return [trompe.ID, drawn, trompe.KEY]

        def renderer(self, gpu, rows):
            return trompe.RowRenderer(lambda row, rng: {"image": image})

    with pytest.raises(trompe.TrompeError, match="must be uint8"):
        trompe.build("flat", out=tmp_path, workers=0)
