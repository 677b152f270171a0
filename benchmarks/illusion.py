"""Compares our diffusion recipes with stock diffusers, on Stable Diffusion 1.5's architecture.

    python -m benchmarks.illusion

The weights are random, so there is no download, but it needs 6 GB of temporary disk and about 12 GB
of memory. It fails if our images differ from the stock ones. On a CPU it estimates an image's time
from four denoising steps, which takes a few minutes. `--images 2` times whole images instead, which
takes far longer.
"""

import argparse
import sys

from trompe.generators.illusion.recipes.diffusion.benchmark import compare_with_stock


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--architecture", choices=("full", "narrow", "tiny"), default="full")
    parser.add_argument("--size", type=int, help="pixels a side: 1024 on a GPU, 512 on a CPU")
    parser.add_argument(
        "--images", type=int, help="whole images to time: 8 on a GPU, none on a CPU"
    )
    parser.add_argument(
        "--job-rows",
        type=int,
        default=9152,
        help="the build to imitate; a GPU compiles for large ones",
    )
    result = compare_with_stock(**vars(parser.parse_args()))
    print(result)
    sys.exit(not result.ok)


if __name__ == "__main__":
    main()
