"""Small data sets in the published formats, written without NumPy or SciPy."""

import random
import struct

NODES, FEATURES, CLASSES = 90, 12, 3


def rows():
    draw = random.Random(1)
    return [
        [int(draw.random() < (0.6 if f % CLASSES == n % CLASSES else 0.1)) for f in range(FEATURES)]
        for n in range(NODES)
    ]


def edges():
    return [(node, (node + 3 * step) % NODES) for node in range(NODES) for step in (1, 4)]


def content_text():
    return "".join(
        "\t".join([f"p{node}", *map(str, row), f"class_{node % CLASSES}"]) + "\n" for node, row in enumerate(rows())
    )


def cites_text():
    return "".join(f"p{cited}\tp{citing}\n" for cited, citing in edges())


def write_linqs(folder, content=None, cites=None):
    folder.mkdir(parents=True, exist_ok=True)
    for ending, text, default in (("content", content, content_text), ("cites", cites, cites_text)):
        text = default() if text is None else text
        (folder / f"tiny.{ending}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def _integer(value):
    return b"J" + struct.pack("<i", value)


def _text(value):
    return b"T" + struct.pack("<I", len(value)) + value


def _tuple(*items):
    return b"(" + b"".join(items) + b"t"


def _array(values, shape, code):
    kind = {"f": b"f4", "i": b"i4"}[code]
    dtype = b"cnumpy\ndtype\n" + _tuple(_text(kind)) + b"R" + _tuple(_integer(3), _text(b"<")) + b"b"
    data = _text(struct.pack(f"<{len(values)}{code}", *values))
    state = _tuple(_integer(1), _tuple(*map(_integer, shape)), dtype, b"\x89", data)
    return b"cnumpy.core.multiarray\n_reconstruct\n" + _tuple(b"cnumpy\nndarray\n") + b"R" + state + b"b"


def _pickle(body):
    return b"\x80\x02" + body + b"."


def dense_pickle(matrix):
    return _pickle(_array([value for row in matrix for value in row], (len(matrix), len(matrix[0])), "i"))


def sparse_pickle(matrix, width=FEATURES):
    offsets, columns, values = [0], [], []
    for row in matrix:
        columns += [column for column, value in enumerate(row) if value]
        values += [value for value in row if value]
        offsets.append(len(columns))
    fields = {
        b"_shape": _tuple(_integer(len(matrix)), _integer(width)),
        b"indptr": _array(offsets, [len(offsets)], "i"),
        b"indices": _array(columns, [len(columns)], "i"),
        b"data": _array(values, [len(values)], "f"),
    }
    state = b"}(" + b"".join(_text(name) + value for name, value in fields.items()) + b"u"
    return _pickle(b"cscipy.sparse.csr\ncsr_matrix\n)\x81" + state + b"b")


def graph_pickle(pairs):
    lists = b"".join(
        _integer(node) + b"](" + b"".join(_integer(b) for a, b in pairs if a == node) + b"e" for node in range(NODES)
    )
    return _pickle(b"ccollections\ndefaultdict\n" + _tuple(b"c__builtin__\nlist\n") + b"R(" + lists + b"u")


def write_planetoid(folder, test_nodes=tuple(range(60, NODES))):
    """Nodes 0 to 14 train, and the rest of the first 60 validate."""
    folder.mkdir(parents=True, exist_ok=True)
    features = rows()
    labels = [[int(node % CLASSES == label) for label in range(CLASSES)] for node in range(NODES)]
    files = {"graph": graph_pickle(edges()), "test.index": "".join(f"{node}\n" for node in test_nodes).encode()}
    for prefix, nodes in (("", range(15)), ("all", range(60)), ("t", test_nodes)):
        files[prefix + "x"] = sparse_pickle([features[node] for node in nodes])
        files[prefix + "y"] = dense_pickle([labels[node] for node in nodes])
    for ending, contents in files.items():
        (folder / f"ind.tiny.{ending}").write_bytes(contents)
    return folder
