"""Parity and speed of our recipes beside stock diffusers, with Stable Diffusion 1.5's layers.

    python -m benchmarks.illusion

The weights are random: it needs no download, but 6 GB of temporary disk. It fails if parity does.
"""

import argparse
import sys

from trompe.generators.illusion.recipes.diffusion.benchmark import compare_with_stock


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--architecture", choices=("full", "narrow", "tiny"), default="full")
    parser.add_argument("--size", type=int, help="1024 on a GPU, and 128 on a CPU")
    parser.add_argument("--images", type=int, default=8)
    parser.add_argument("--job-rows", type=int, default=9152, help="few rows won't compile")
    result = compare_with_stock(**vars(parser.parse_args()))
    print(result)
    sys.exit(not result.ok)


if __name__ == "__main__":
    main()
