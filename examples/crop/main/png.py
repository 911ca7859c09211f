"""Reads and writes 8-bit RGB PNG files, as rows of (red, green, blue)."""

import struct
import zlib

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def write(path, rows):
    header = struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 2, 0, 0, 0)
    lines = b"".join(b"\0" + b"".join(map(bytes, row)) for row in rows)
    with open(path, "wb") as file:
        file.write(SIGNATURE)
        for chunk in b"IHDR" + header, b"IDAT" + zlib.compress(lines), b"IEND":
            file.write(struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))


def read(path):
    chunks = {}
    with open(path, "rb") as file:
        file.read(len(SIGNATURE))
        while start := file.read(8):
            length, kind = struct.unpack(">I4s", start)
            chunks[kind] = chunks.get(kind, b"") + file.read(length + 4)[:-4]
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    data = iter(zlib.decompress(chunks[b"IDAT"]))
    rows, above = [], [0] * (3 * width + 3)
    for _ in range(height):
        method, line = next(data), [0, 0, 0]
        for i in range(3 * width):
            line.append((next(data) + predict(method, line[i], above[i + 3], above[i])) % 256)
        rows.append(list(zip(line[3::3], line[4::3], line[5::3])))
        above = line
    return rows


def predict(method, left, up, corner):
    if method == 4:
        return min(left, up, corner, key=lambda near: abs(left + up - corner - near))
    return (0, left, up, (left + up) // 2)[method]
