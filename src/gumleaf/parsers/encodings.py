"""Reads text that does not say how it is encoded."""

_LEAST_CONFIDENCE = 0.05


def decoded(data: bytes) -> tuple[str, bool]:
    """With whether the guess is worth anything."""
    import chardet

    guess = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, compat_names=False)
    return data.decode(guess["encoding"] or "utf-8", "replace"), guess["confidence"] >= _LEAST_CONFIDENCE
