"""The page of S3's retries, from the client's own tables."""

from collections.abc import Iterator

from gumleaf.storage import s3_client
from tools.reference.markdown import codes, table


def paragraphs() -> Iterator[str]:
    yield "# Retries on S3"
    yield (
        f"The pause between [tries](../operators/s3.md#retries) doubles from {s3_client.FIRST_PAUSE:g} to "
        f"{s3_client.LONGEST_PAUSE:g} seconds, and is shortened at random by up to half. A refusal, such as 403, and "
        "an untrusted certificate are not tried again."
    )
    rows = (
        (
            trouble.capitalize(),
            codes(answer for answer, one in s3_client.TROUBLES.items() if one == trouble),
            _tries(tries),
            _tries(s3_client.MID_TRANSFER[trouble]),
        )
        for trouble, tries in s3_client.USUAL.items()
    )
    yield table(["Trouble", "Answers", "Tries, and all pauses at most", "In a transfer under way"], rows)


def _tries(tries: int) -> str:
    return f"{tries}, {sum(map(s3_client.pause_after, range(tries - 1))):.1f} s"
