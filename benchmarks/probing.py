"""Time probing every layer beside one plain forward pass, and watch its memory.

    python -m benchmarks.probing [--model ID] [--images N] [--bf16]

It downloads the model. Loading it is not timed. Unix only.
"""

import argparse
import resource
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.evaluation import slant, timed
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.experiments.features import BATCH, features_of
from trompe.experiments.probe import Probes
from trompe.experiments.splits import train_and_test
from trompe.experiments.towers import Tower
from trompe.io.batches import batched


def compare(tower: Tower, images: int, scratch: Path) -> None:
    train, test = train_and_test(str(slant(scratch, 1 + images // 200, 256)), None, None, 0)
    shares = ((train, images * 3 // 4), (test, images // 4))
    probes = Probes(*(part.with_rows(part.spread(count)) for part, count in shares), seed=0)
    tower.forward([probes.pictures[0].open()])
    plain = encoding = 0.0
    peaks = []
    # In turns, so that both meet the same load on the machine.
    for start in range(0, images, 5 * BATCH):
        some = probes.pictures[start : start + 5 * BATCH]
        for batch in batched(some, BATCH):
            plain += timed(lambda b=batch: tower.forward([picture.open() for picture in b])).cpu
        encoding += timed(lambda s=some: features_of(s, tower, scratch, None, "")).cpu
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    fitting = timed(lambda: probes.fit(features_of(probes.pictures, tower, scratch, None, "")))
    print(
        f"{images} images, in CPU seconds: forward {plain:.1f}; encoding {len(fitting.result)} "
        f"layers {encoding:.1f} and fitting {fitting.cpu:.1f}, "
        f"{(encoding + fitting.cpu) / plain:.2f} times as much\n"
        f"peak memory: {peaks[0]:.0f} MB after {5 * BATCH} images, {peaks[-1]:.0f} MB after all"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="facebook/dinov2-small")
    parser.add_argument("--images", type=int, default=200)
    parser.add_argument("--bf16", action="store_true")
    options = parser.parse_args()
    checkpoint = Checkpoint.find(options.model)
    tower = Tower(checkpoint.in_bf16() if options.bf16 else checkpoint, {})
    with TemporaryDirectory() as scratch:
        compare(tower, options.images, Path(scratch))


if __name__ == "__main__":
    main()
