"""Bytes to text, for every file that a user types."""

from charset_normalizer import from_bytes

from pinxit.errors import BadInput


def decode_text(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or Windows-1252, as Excel and Notepad save them, without the byte-order mark."""
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if text is None or "\0" in str(text):
        raise BadInput(f"{name} is not text that pinxit can read. Save it as UTF-8.")
    return str(text).removeprefix("\ufeff")
