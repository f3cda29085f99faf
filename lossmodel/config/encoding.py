"""The encoding of the text files that users write: configs and claims."""

import re

import chardet

# What Windows and spreadsheets save. A short list keeps a lone accent from passing for a rare code page.
_WESTERN = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_OTHERS = ["cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"]
# The bytes of £ and ¥ are letters in those others, but a letter does not stand alone beside a number.
_POUND_OR_YEN = rb"(?<![A-Za-z\x80-\xff])[\xa3\xa5][km]?(?![A-Za-z\x80-\xff])"


def encoding_of(content: bytes) -> str:
    candidates = _WESTERN if re.search(_POUND_OR_YEN, content) else _WESTERN + _OTHERS
    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=candidates, compat_names=False
    )
    return found["encoding"] or "utf-8"


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content))
