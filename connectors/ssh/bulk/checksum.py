"""POSIX cksum, which every site has and which outruns its network."""

import zlib

_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def cksum(data: bytes) -> str:
    """What `cksum` prints. Its CRC is zlib's with every bit mirrored, over the data and then their length."""
    length = len(data).to_bytes((len(data).bit_length() + 7) // 8, "little")
    crc = zlib.crc32(length.translate(_MIRRORED), zlib.crc32(data.translate(_MIRRORED), 0xFFFFFFFF))
    return f"{int(f'{crc:032b}'[::-1], 2)} {len(data)}"
