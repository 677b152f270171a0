import sys
from typing import ClassVar, Literal

import numpy as np
import pytest

import trompe
from trompe.generators.slant.textures.base import TEXTURES
from trompe.io.code import UserCode
from trompe.registry import load_plugin

SOURCE = """
import functools, threading
import numpy as np
import trompe
import helper

GAIN, TABLE, NAMES, LOCK = 2, np.arange(4), {"a", "b"}, threading.Lock()
UNUSED = 1
scaled = functools.partial(np.multiply, 3)

@functools.cache
def wave(n):
    return wave(n - 1) if n else [x * 4 for x in TABLE]

class Base(trompe.Texture):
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
