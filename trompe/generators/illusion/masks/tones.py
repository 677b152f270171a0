"""Separates a picture's shape from its background, by the rules that docs/masks.md lists."""

from typing import Literal

import cv2
import numpy as np
from PIL import Image

from trompe.generators.base import Pixels
from trompe.generators.illusion.masks import regions
from trompe.generators.illusion.masks.regions import (
    MIN_CONTRAST,
    Region,
    above_threshold,
    area,
    border,
    distance,
    eroded,
    filled,
    local_contrast,
    outline,
)

FAINT = 48  # grey levels; shadows, watermarks and off-whites stay below it

Polarity = Literal["auto", "dark", "light"]


class UnclearShapeError(Exception):
    """Its message is the rest of a sentence that starts with the file's name."""


def _needs_polarity(reason: str) -> UnclearShapeError:
    return UnclearShapeError(
        f'{reason}; set polarity to "dark" or "light" to say which part is the shape'
    )


def shape_in(image: Image.Image, polarity: Polarity) -> Region:
    """Where the shape is, in a picture of mode L, RGB or RGBA."""
    colours = np.atleast_3d(np.asarray(image))
    grey = colours[..., 0] if image.mode == "L" else np.asarray(image.convert("L"))
    read = _from_transparent if image.mode == "RGBA" else _from_opaque
    return _without_emblem(read(colours, grey, polarity), colours, grey, polarity)


def _from_opaque(colours: Pixels, grey: Pixels, polarity: Polarity) -> Region:
    """All that differs in colour from the background. Brightness alone would lose yellow."""
    light = above_threshold(grey)
    tone = _tone_of_shape(light) if polarity == "auto" else polarity
    ground = light if tone == "dark" and light.any() else ~light
    # With a given polarity, the shape may cover the whole border, as a frame does.
    at = border if border(ground).any() else np.asarray
    gaps = distance(colours, np.median(at(colours)[at(ground)], axis=0))
    shape, is_even = above_threshold(gaps), np.mean(at(gaps)[at(ground)] > MIN_CONTRAST) < 0.1
    if shape.any() and not is_even and not regions.is_crisp(shape, gaps):
        raise UnclearShapeError("has shading that looks like a shape; even out its background")
    if polarity != "auto" or not shape.any():
        return shape
    return _without_paper(_with_pale_parts(shape, gaps) if is_even else shape, colours, gaps)


def _tone_of_shape(light: Region) -> Polarity:
    """The background has the corners and most of the border. A light one needs only the corners."""
    share, corners = border(light).mean(), light[[0, 0, -1, -1], [0, -1, 0, -1]].sum()
    if corners == 4 or (share > 2 / 3 and corners > 0):
        return "dark"
    if share < (2 / 3 if corners == 0 else 1 / 3):
        # The gaps of a closely cropped black H look like light shapes that touch the border.
        count, parts = cv2.connectedComponents(light.view(np.uint8)) if share else (0, light)
        if not count - 1 == len(set(border(parts)[border(light)])) > 1:
            return "light"
    raise _needs_polarity("could be a dark shape or a light one, since both lie along its border")


def _without_paper(shape: Region, colours: Pixels, gaps: Pixels) -> Region:
    """If the shape found so far is a sheet of paper, returns the drawing on it."""
    size = regions.quadrilateral_area(shape)
    if not 0 < size < 2 * area(shape):
        return shape
    paper = np.median(colours[np.divmod(np.flatnonzero(shape)[::64], shape.shape[1])], axis=0)
    is_page = size > 0.9 * shape.size
    if paper.min() > 160 and np.ptp(paper) < FAINT:
        drawing = above_threshold(distance(colours, paper), eroded(sheet := filled(shape), 4))
        if drawing.any() and np.median(gaps[drawing]) > FAINT:
            return drawing
        is_page = is_page or area(sheet) > 0.8 * size
    if is_page and area(shape) < 0.99 * size:
        raise _needs_polarity("could be a rectangle with holes or a picture in a frame")
    return shape


def _from_transparent(colours: Pixels, grey: Pixels, polarity: Polarity) -> Region:
    """All that isn't transparent, except for white details inside it."""
    alpha, colours = colours[..., 3].copy(), np.asarray(cv2.cvtColor(colours, cv2.COLOR_RGBA2RGB))
    if not (shape := _with_pale_parts(alpha > alpha.max() // 2, alpha)).any():
        return shape
    page = regions.box(shape)
    if (
        shape[page].mean() > 0.999
        and (drawn := _from_opaque(colours[page], grey[page], polarity)).any()
    ):
        # Exports leave a transparent line when the page's size isn't a whole number.
        has_margins = area(shape) < 0.98 * shape.size
        if polarity == "auto" and has_margins and grey[page][drawn].mean() > grey[page].mean():
            raise _needs_polarity(
                "could be a dark rectangle with holes or a light shape on a dark page"
            )
        shape[page] &= drawn
        return shape
    if polarity != "auto":
        light = above_threshold(grey, shape)
        return light if polarity == "light" and light.any() else shape & ~light
    white = shape & (distance(colours, (255, 255, 255)) < FAINT)
    if area(white) in (0, area(shape)):
        return shape
    is_paper = white[outline(shape)].mean() > 0.9 and (
        area(white) < 2 / 3 * area(shape) or regions.is_plain(shape)
    )
    if is_paper:
        return shape & ~white
    # White that borders the background, like a white cat or a word beside a logo, is kept.
    count, parts = cv2.connectedComponents(white.view(np.uint8))
    facing = np.bincount(parts[white & outline(shape)], minlength=count)
    is_detail = facing < 0.3 * np.bincount(parts[outline(white)], minlength=count)
    return np.asarray(shape & ~is_detail.take(parts.astype(int)))


def _with_pale_parts(shape: Region, gaps: Pixels) -> Region:
    """Adds the parts that one threshold misses, such as the grey of a black and grey logo."""
    if not eroded((gaps[::4, ::4] > FAINT) & ~shape[::4, ::4], 1).any():
        return shape
    # Pale areas inside the shape stay holes, and those that aren't flat are blurred edges.
    outside = ~filled(shape)
    pale = outside & (gaps > FAINT) & (local_contrast(gaps) < MIN_CONTRAST / 4)
    if area(pale) < area(shape) / 100:
        return shape
    whole = shape | (outside & (gaps > np.percentile(gaps[pale], 10) / 2))
    is_backdrop = eroded(filled(whole), 8)[outline(~outside)].mean() > 0.4
    return whole if regions.is_crisp(whole, gaps) and not is_backdrop else shape


def _without_emblem(shape: Region, colours: Pixels, grey: Pixels, polarity: Polarity) -> Region:
    """Cuts the emblem out of a disc or tile, which could not be recognised without it."""
    inner = eroded(coarse := shape[::4, ::4].copy(), 2).view(np.uint8)
    if cv2.meanStdDev(colours[::4, ::4], mask=inner)[1].max() < 2 or not regions.is_plain(coarse):
        return shape
    whole, core = filled(shape), eroded(shape, 12)
    rim, has_holes = shape & outline(eroded(whole, 12)), area(shape) < 0.97 * area(whole)
    if not rim.any() or (has_holes and polarity != "auto"):
        return shape
    gaps = distance(colours, np.median(colours[rim], axis=0))
    emblem = above_threshold(gaps, shape & eroded(whole, 4), FAINT if has_holes else MIN_CONTRAST)
    # Neither shading nor the blurred edge of an enlarged picture counts as an emblem.
    is_drawn = regions.is_crisp(emblem, gaps, core)
    if not is_drawn or np.median(local_contrast(gaps)[rim]) > max(gaps[emblem].mean() / 10, 4):
        return shape
    if polarity != "auto":
        is_dark = grey[emblem].mean() < grey[shape].mean()
        return emblem if is_dark == (polarity == "dark") else shape & ~emblem
    if emblem[rim].mean() > 0.2 and not has_holes and regions.is_symmetric(whole):
        raise _needs_polarity(
            "would become a plain disc or tile, since its edge has several colours"
        )
    hides_holes = has_holes and area(emblem & (near := outline(core) & ~rim)) > area(near) / 2
    return shape if hides_holes or emblem[rim].mean() > 0.2 else shape & ~emblem
