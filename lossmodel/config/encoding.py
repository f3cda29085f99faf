"""The encoding of the text files that users write: configs and claims."""

import chardet

# What Windows and spreadsheets save. A short list keeps a lone accent from passing for a rare code page.
_CANDIDATES = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"),
]


def encoding_of(content: bytes) -> str:
    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_CANDIDATES, compat_names=False
    )
    return found["encoding"] or "utf-8"


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content))
