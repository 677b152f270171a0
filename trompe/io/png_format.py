"""The parts of a PNG file that we write ourselves."""

import struct

from zlib_ng import zlib_ng

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def chunk(kind: bytes, data: bytes = b"") -> bytes:
    return len(data).to_bytes(4) + kind + data + zlib_ng.crc32(kind + data).to_bytes(4)


def grey_header(width: int, height: int, bits: int) -> bytes:
    """The signature and the first chunk of a grey image with that many bits a pixel."""
    return SIGNATURE + chunk(b"IHDR", struct.pack(">IIB4x", width, height, bits))
