"""Moves an object into an archive class, and asks for it back."""

import base64
from contextlib import suppress
from functools import partial
from typing import Any

from gumleaf.base.streams import overlapped
from gumleaf.storage.backend import Refused
from gumleaf.storage.s3_client import MID_TRANSFER, Client

COLD_CLASSES = ("GLACIER", "DEEP_ARCHIVE")
COPIED_AT_ONCE = 1 << 30
"""A server may copy up to 5 GiB, but must answer within the client's patience. 10,000 such parts exceed 4 TB."""
_PARTS_IN_FLIGHT = 4
_NEEDS_NO_ASKING = ("RestoreAlreadyInProgress", "ObjectAlreadyInActiveTierError")


def freeze(client: Client, key: str, storage_class: str) -> str | None:
    """The server copies the object onto itself. Returns the SHA-256 of what it has written, if it tells that."""
    head = client.call("head_object", Key=key)
    source = {"CopySource": {"Bucket": client.bucket, "Key": key}, "CopySourceIfMatch": head["ETag"]}
    if (size := head["ContentLength"]) > COPIED_AT_ONCE:
        _copy_in_parts(client, key, storage_class, source, size)
        return None
    reply = client.call("copy_object", Key=key, StorageClass=storage_class, ChecksumAlgorithm="SHA256", **source)
    said = reply.get("CopyObjectResult", {}).get("ChecksumSHA256")
    return base64.b64decode(said).hex() if said else None


def _copy_in_parts(client: Client, key: str, storage_class: str, source: dict[str, Any], size: int) -> None:
    begun = client.call("create_multipart_upload", Key=key, StorageClass=storage_class, ChecksumAlgorithm="CRC32")
    target = {"Key": key, "UploadId": begun["UploadId"]}

    def copy(number: int, start: int) -> dict[str, Any]:
        part = {"PartNumber": number, "CopySourceRange": f"bytes={start}-{min(start + COPIED_AT_ONCE, size) - 1}"}
        made = client.call("upload_part_copy", MID_TRANSFER, **part, **source, **target)["CopyPartResult"]
        return {"PartNumber": number} | {name: made[name] for name in ("ETag", "ChecksumCRC32") if made.get(name)}

    try:
        jobs = (partial(copy, *part) for part in enumerate(range(0, size, COPIED_AT_ONCE), 1))
        parts = list(overlapped(jobs, _PARTS_IN_FLIGHT))
        client.call("complete_multipart_upload", MID_TRANSFER, MultipartUpload={"Parts": parts}, **target)
    except BaseException:
        with suppress(Exception):
            client.call("abort_multipart_upload", **target)
        raise


def recall(client: Client, key: str, days: int, tier: str) -> None:
    head = client.call("head_object", Key=key)
    if 'ongoing-request="true"' in head.get("Restore", ""):
        return
    # Intelligent-Tiering moves the object back for good, and refuses a number of days.
    lasting = {} if head.get("StorageClass") == "INTELLIGENT_TIERING" else {"Days": days}
    try:
        client.call("restore_object", Key=key, RestoreRequest={**lasting, "GlacierJobParameters": {"Tier": tier}})
    except Refused as refusal:
        if refusal.s3_code not in _NEEDS_NO_ASKING:
            raise
