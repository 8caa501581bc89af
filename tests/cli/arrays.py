"""Just enough of NumPy's and safetensors' formats for the tests, which run without either package."""

import ast
import io
import json
import struct
import zipfile

CODES = {"f2": "e", "f4": "f", "f8": "d", "i4": "i", "i8": "q", "u1": "B", "b1": "?"}


def read_npy(data):
    """A matrix, as a list of rows, or a vector."""
    (length,) = struct.unpack_from("<H", data, 8)
    header = ast.literal_eval(data[10 : 10 + length].decode())
    rows, columns = (*header["shape"], 1)[:2]
    values = struct.unpack(f"<{rows * columns}{CODES[header['descr'][1:]]}", data[10 + length :])
    if len(header["shape"]) == 1:
        return list(values)
    return [
        list(values[row::rows] if header["fortran_order"] else values[row * columns : (row + 1) * columns])
        for row in range(rows)
    ]


def npy(rows, kind="<f4", fortran=False):
    shape = (len(rows), len(rows[0])) if isinstance(rows[0], list | tuple) else (len(rows),)
    lines = [rows] if len(shape) == 1 else zip(*rows, strict=True) if fortran else rows
    values = [value for line in lines for value in line]
    header = repr({"descr": kind, "fortran_order": fortran, "shape": shape}).encode() + b"\n"
    data = struct.pack(f"{kind[0].replace('|', '<')}{len(values)}{CODES[kind[1:]]}", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def read_npz(path):
    with zipfile.ZipFile(path) as archive:
        return {name.removesuffix(".npy"): read_npy(archive.read(name)) for name in archive.namelist()}


def npz(**members):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        for name, data in members.items():
            archive.writestr(f"{name}.npy", data)
    return contents.getvalue()


def safetensors_header(path):
    data = path.read_bytes()
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
