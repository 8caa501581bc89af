"""Gives a graph of `flashgat_bench --export` random classes, and features that hint at them, as an .npz."""

import sys
from pathlib import Path

import numpy

FEATURES, CLASSES = 100, 47  # As in ogbn-products.


def main(folder: Path, path: Path) -> None:
    random = numpy.random.default_rng(0)
    offsets, sources = (numpy.fromfile(folder / f"{name}.int32", numpy.int32) for name in ("offsets", "sources"))
    nodes = numpy.arange(len(offsets) - 1, dtype=numpy.int32)
    labels = random.integers(CLASSES, size=len(nodes))
    x = random.standard_normal((len(nodes), FEATURES), numpy.float32)
    x[nodes, labels] += 3
    numpy.savez(path, x=x, y=labels, edge_index=numpy.stack([sources, nodes.repeat(numpy.diff(offsets))]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
