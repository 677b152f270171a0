"""Features of pictures, kept on disk under the encoder's fingerprint and the picture's digest."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trompe.evaluation.pictures import Picture, encoded
from trompe.evaluation.trials import digest
from trompe.experiments.towers import Encoder
from trompe.io.batches import batched
from trompe.io.files import replacing
from trompe.io.progress import bar

Features = dict[str, NDArray[np.float32]]
BATCH = 8
POOLING_VERSION = 1


def features_of(
    pictures: Sequence[Picture], encoder: Encoder, out: Path, batch: int | None, label: str
) -> Features:
    """Encodes those of the pictures that the cache lacks.

    Args:
        pictures: They may repeat.
        encoder: Its fingerprint names the folder in the cache.
        out: The experiment's folder.
        batch: Images at a time.
        label: For the progress bar.

    Returns:
        For each layer, an array with a row for each picture.
    """
    folder = out / "cache" / digest(POOLING_VERSION, encoder.fingerprint)
    known = dict(item for path in sorted(folder.glob("[!.]*.npz")) for item in _read(path))
    lacking = [picture for picture in dict.fromkeys(pictures) if picture.digest not in known]
    with bar(label, len(lacking), "image") as progress:
        for some in batched(lacking, batch or BATCH):
            opened = [(picture.digest, picture.open()) for picture in some]
            for _, alike in groupby(opened, key=lambda pair: pair[1].size):
                digests, images = zip(*alike, strict=True)
                layers = {name: rows.numpy() for name, rows in encoder.encode(images).items()}
                with replacing(path := folder / f"{digest(digests)}.npz") as file:
                    np.savez(file, digests=digests, allow_pickle=False, **layers)
                known.update(_read(path))
            progress.update(len(opened))
    rows = [known[picture.digest] for picture in pictures]
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def only_region(picture: Picture, region: Sequence[float]) -> Picture:
    """The picture in grey, except within a region: left, top, right and bottom, from 0 to 1."""
    if tuple(region) == (0, 0, 1, 1):
        return picture

    def read() -> bytes:
        image = picture.open()
        left, top, right, bottom = np.rint(np.multiply(region, image.size * 2)).astype(int).tolist()
        page = Image.new("RGB", image.size, "grey")
        page.paste(image.crop((left, top, right, bottom)), (left, top))
        return encoded(page)

    return Picture(digest(picture.digest, region), read)


def _read(path: Path) -> Iterator[tuple[str, Features]]:
    with np.load(path) as file:
        layers = dict(file)
    for index, name in enumerate(layers.pop("digests")):
        yield str(name), {layer: rows[index] for layer, rows in layers.items()}
