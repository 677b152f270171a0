"""Remake the shipped masks, their credits and their licence texts. Needs npm.

    python scripts/make_masks.py [OUT]

`masks.csv` lists the icons, whose classes are model-labelled. Its `op` says which pixels are the
shape: `alpha` the opaque ones, `fill` those and their holes, `luma` the opaque dark ones, `left`
the leftmost connected part (a fork out of cutlery), `thin` a line icon at half its weight (so that
rings don't fuse). Its `author` overrides the icon set's.
"""

import argparse
import csv
import io
import json
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import resvg_py
from PIL import Image, ImageOps

from trompe.generators.illusion.masks.reading import MASK_SIZE, mask_png, read_mask
from trompe.generators.illusion.masks.regions import Region

TABLE = Path(__file__).with_name("masks.csv")
SHIPPED = Path(__file__).parents[1] / "trompe" / "presets" / "masks"
MARGIN = 0.04  # of the shape's longer side

ICON_SETS = {
    "cib": "@iconify-json/cib@1.2.3",
    "emojione-monotone": "@iconify-json/emojione-monotone@1.2.1",
    "fa7-solid": "@iconify-json/fa7-solid@1.2.5",
    "fluent-emoji-high-contrast": "@iconify-json/fluent-emoji-high-contrast@1.2.6",
    "game-icons": "@iconify-json/game-icons@1.2.4",
    "material-symbols": "@iconify-json/material-symbols@1.2.98",
    "mdi": "@iconify-json/mdi@1.2.3",
    "noto": "@iconify-json/noto@1.2.9",
    "ph": "@iconify-json/ph@1.2.2",
    "simple-icons": "simple-icons@16.38.0",
    "tabler": "@iconify-json/tabler@1.2.46",
    "twemoji": "@iconify-json/twemoji@1.2.5",
}
LICENCE_TEXTS = "spdx-license-list@6.12.0"
# MIT asks for each holder's notice, which Iconify's packages leave out.
MIT_NOTICES = """\
Copyright (c) Microsoft Corporation. (Fluent Emoji)
Copyright (c) 2023 Phosphor Icons
Copyright (c) 2020-2026 Paweł Kuna (Tabler Icons)"""


@dataclass(frozen=True)
class IconSet:
    author: str
    licence: str
    url: str
    svgs: dict[str, str]


def download(package: str, folder: Path) -> dict[str, bytes]:
    """The files of an npm package, by their path inside it."""
    command = [shutil.which("npm") or "npm", "pack", "--silent", package]
    name = subprocess.check_output(command, cwd=folder, text=True).strip()
    with tarfile.open(folder / name) as archive:
        files = ((member.name, archive.extractfile(member)) for member in archive)
        return {path.removeprefix("package/"): file.read() for path, file in files if file}


def icon_set(files: dict[str, bytes]) -> IconSet:
    if "icons.json" not in files:
        about = json.loads(files["package.json"])
        svgs = {Path(path).stem: svg.decode() for path, svg in files.items() if ".svg" in path}
        return IconSet(about["author"], about["license"], about["homepage"], svgs)
    about, data = json.loads(files["info.json"]), json.loads(files["icons.json"])
    svgs = {name: iconify_svg(data | icon) for name, icon in data["icons"].items()}
    return IconSet(about["author"]["name"], about["license"]["spdx"], about["author"]["url"], svgs)


def iconify_svg(icon: dict[str, Any]) -> str:
    defaults = {"left": 0, "top": 0, "width": 16, "height": 16}
    box = " ".join(str(icon.get(key, default)) for key, default in defaults.items())
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">{icon["body"]}</svg>'


def silhouette(svg: str, op: str) -> Region:
    if op == "thin":
        svg = svg.replace('stroke-width="2"', 'stroke-width="1"')
    png = resvg_py.svg_to_bytes(svg, height=2 * MASK_SIZE, skip_system_fonts=True)
    luma, alpha = map(np.asarray, Image.open(io.BytesIO(png)).convert("LA").split())
    opaque: Region = alpha > 127
    match op:
        case "alpha" | "thin":
            return opaque
        case "luma":
            return opaque & (luma < 128)
        case "fill":
            _, gaps = cv2.connectedComponents(np.pad(~opaque, 1, constant_values=1).view(np.uint8))
            return np.asarray(gaps[1:-1, 1:-1] != gaps[0, 0])
        case "left":
            _, parts, stats, _ = cv2.connectedComponentsWithStats(opaque.view(np.uint8))
            return np.asarray(parts == 1 + stats[1:, cv2.CC_STAT_LEFT].argmin())
    raise ValueError(f"unknown op {op!r}")


def framed_png(shape: Region, scratch: Path) -> bytes:
    image = Image.fromarray(shape)
    image = image.crop(image.getbbox())
    ImageOps.expand(image, round(MARGIN * max(image.size))).save(scratch)
    return mask_png(read_mask(scratch, "light"))


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def main(out: Path, scratch: Path) -> None:
    sets = {name: icon_set(download(package, scratch)) for name, package in ICON_SETS.items()}
    texts = download(LICENCE_TEXTS, scratch)
    for stale in [*out.glob("*/*/*.png"), *out.glob("licences/*.txt")]:
        stale.unlink()

    credits = io.StringIO()
    writer = csv.writer(credits, lineterminator="\n")
    writer.writerow(["set", "label", "name", "source", "author", "licence", "url"])
    for row in csv.DictReader(TABLE.read_text("utf-8").splitlines()):
        icons, version = sets[row["icon_set"]], ICON_SETS[row["icon_set"]].rpartition("@")[2]
        png = framed_png(silhouette(icons.svgs[row["icon"]], row["op"]), scratch / "shape.png")
        write(out / row["set"] / row["label"] / f"{row['name']}.png", png)
        source, author = (
            f"{row['icon_set']} {version}: {row['icon']}",
            row["author"] or icons.author,
        )
        writer.writerow(
            [row["set"], row["label"], row["name"], source, author, icons.licence, icons.url]
        )
    write(out / "credits.csv", credits.getvalue().encode())

    for licence in {icons.licence for icons in sets.values()}:
        text = json.loads(texts[f"licenses/{licence}.json"])["licenseText"]
        text = text.replace("Copyright (c) <year> <copyright holders>", MIT_NOTICES)
        write(out / "licences" / f"{licence}.txt", text.encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Remake the shipped masks.")
    parser.add_argument("out", nargs="?", type=Path, default=SHIPPED)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().out, Path(folder))
