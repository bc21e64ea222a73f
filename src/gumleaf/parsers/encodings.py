"""Reads text that does not say how it is encoded."""


def decoded(data: bytes) -> str:
    import chardet

    guess = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, compat_names=False)
    return data.decode(guess["encoding"] or "utf-8", "replace")
