"""Decoding of bytes to text."""

from contextlib import suppress

from dccc_core.errors import InputError

BOM = "\ufeff"

_MIN_CONFIDENCE = 0.05


def decode_text(data: bytes, encoding: str | None, name: str = "The file") -> str:
    return data.decode(encoding or detect_encoding(data, name), "replace").removeprefix(BOM)


def detect_encoding(data: bytes, name: str) -> str:
    """Return UTF-8 if `data` is valid UTF-8, else chardet's result. Raise if it is ambiguous."""
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode()[:2]:  # a leading NUL indicates UTF-16
            return "utf-8"
    text = data.decode(errors="ignore")
    # chardet reports a code page for UTF-8 with a stray byte, which would garble every accent.
    if 0 < len(data) - len(text.encode()) <= len(text) - len(text.encode("ascii", "ignore")):
        raise build_encoding_error(name, "is mostly UTF-8 but has invalid bytes")
    import chardet

    result = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=len(data)
    )
    if not result["encoding"] or result["confidence"] < _MIN_CONFIDENCE:
        raise build_encoding_error(name, "is not text, or its encoding is ambiguous")
    return result["encoding"]


def build_encoding_error(name: str, cause: str) -> InputError:
    return InputError(
        f"{name} {cause}. Save it as UTF-8, or set --encoding, such as cp1252, gb18030 or utf-8 "
        "(which replaces only the invalid bytes)."
    )
