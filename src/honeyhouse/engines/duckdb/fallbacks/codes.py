"""Hashes and encodings."""

from __future__ import annotations

import base64
import hashlib
import re
import struct
import zlib

from honeyhouse.errors import SqlError

_CHARSETS = {"US-ASCII": "ascii", "ISO-8859-1": "latin-1", "UTF8": "utf-8", "GB2312": "gb2312"}
_CHARSETS |= {name: name for name in ("UTF-8", "UTF-16BE", "UTF-16LE", "UTF-16", "GBK", "GB18030")}


def codec(charset: str) -> str:
    """Python's name for a Java charset. Refuses one that is not supported."""
    if charset.upper() not in _CHARSETS:
        raise SqlError(
            f'the charset "{charset}" is not supported', remedy=f"Choose from: {', '.join(_CHARSETS)}."
        )
    return _CHARSETS[charset.upper()]


def py_encode(text: str, charset: str) -> bytes:
    """Text as bytes. Java's UTF-16 is big-endian, with a byte order mark."""
    if codec(charset) == "UTF-16":
        return ("\ufeff" + text).encode("utf-16-be") if text else b""
    return text.encode(codec(charset))


def py_decode(data: bytes, charset: str) -> str:
    """Bytes as text. UTF-16 with no byte order mark is big-endian, as in Java."""
    unmarked = codec(charset) == "UTF-16" and data[:2] not in (b"\xfe\xff", b"\xff\xfe")
    return data.decode("utf-16-be" if unmarked else codec(charset))


def py_utf8(data: bytes) -> str:
    """CAST of binary to string: bytes that are not UTF-8 become U+FFFD."""
    return data.decode(errors="replace")


def py_unbase64(text: str) -> bytes:
    """Hive passes over what is not base 64, takes the URL alphabet too, and stops at padding."""
    digits = re.sub(r"[^A-Za-z0-9+/_-]", "", text.partition("=")[0])
    return base64.b64decode(digits[: -1 if len(digits) % 4 == 1 else None] + "==", altchars="-_")


def py_unhex(text: str) -> bytes | None:
    """Hexadecimal as bytes, or NULL. Hive reads each pair as a number, which may have a sign."""
    digits = "0" * (len(text.encode()) % 2) + text
    if not re.fullmatch(r"(?:[0-9a-fA-F+-][0-9a-fA-F])*", digits):
        return None
    return bytes(int(digits[at : at + 2], 16) % 256 for at in range(0, len(digits), 2))


def py_crc32(data: bytes) -> int:
    """The checksum, which DuckDB lacks."""
    return zlib.crc32(data)


def py_sha2(data: bytes, bits: int) -> str:
    """The digest in hexadecimal, for the lengths that DuckDB lacks."""
    return hashlib.new(f"sha{bits}", data).hexdigest()


def py_hash(data: bytes, start: int) -> int:
    """Java's hashCode over signed bytes. Hive starts from 0 for a string, and from 1 for other types."""
    for byte in memoryview(data).cast("b"):
        start = (start * 31 + byte) & 0xFFFFFFFF
    return start


def py_hash_decimal(number: str) -> int:
    """BigDecimal's hashCode, with no zeros at the end of the fraction."""
    whole, _, fraction = number.partition(".")
    fraction = fraction.rstrip("0")
    digits = int(whole.lstrip("-") + fraction or 0)
    code = 0
    for shift in (96, 64, 32, 0):
        code = code * 31 + (digits >> shift & 0xFFFFFFFF)
    return (31 * (-code if number.startswith("-") else code) + len(fraction)) & 0xFFFFFFFF


def py_hash_timestamp(micros: int) -> int:
    """Hive's hashCode of a timestamp: its seconds and nanoseconds, packed and folded to 32 bits."""
    seconds, fraction = divmod(micros, 10**6)
    bits = seconds << 30 | fraction * 1000
    return (bits >> 32 ^ bits) & 0xFFFFFFFF


def py_float_bits(number: float, width: int) -> int:
    """The IEEE 754 bits of a float or a double, which are what Java hashes."""
    return int.from_bytes(struct.pack(">d" if width == 64 else ">f", number), signed=True)
