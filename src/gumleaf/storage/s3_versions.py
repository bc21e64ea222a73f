"""Removes earlier versions from a versioned bucket, where a plain delete only hides them."""

from collections.abc import Callable
from datetime import UTC, datetime

from attrs import frozen

from gumleaf.storage.backend import Refused
from gumleaf.storage.s3_client import Client

NOT_LISTED = "The server does not list versions, so earlier ones may remain. That takes s3:ListBucketVersions."
_UNEXPLAINED = "The server still lists a version, which it has kept or which was written meanwhile."


@frozen
class _Version:
    key: str
    id: str
    is_current: bool
    is_delete_marker: bool


def erase(client: Client, prefix: str, is_wanted: Callable[[str], bool]) -> list[str]:
    """Of the wanted keys below a prefix, removes all but the present files, and looks again.

    Returns a sentence for each reason why content remains. A delete marker has none, so one that stays is no reason.
    """
    try:
        hidden = _hidden(client, prefix, is_wanted)
        reasons: dict[_Version, str] = {}
        if earlier := [one for one in hidden if not one.is_current]:
            reasons = _remove(client, earlier)
            hidden = _hidden(client, prefix, is_wanted)
    except Refused:
        return [NOT_LISTED]
    left = [one for one in hidden if not one.is_delete_marker]
    # A current delete marker goes last, and only once it hides nothing: else an earlier version would come back.
    hiding = {one.key for one in left}
    _remove(client, [one for one in hidden if one.is_current and one.key not in hiding])
    return sorted({reasons.get(one, _UNEXPLAINED) for one in left})


def _hidden(client: Client, prefix: str, is_wanted: Callable[[str], bool]) -> list[_Version]:
    """Earlier versions and delete markers. All are listed before any goes, since a page starts from a version."""
    return [
        _Version(item["Key"], item["VersionId"], item["IsLatest"], is_delete_marker)
        for page in client.pages("list_object_versions", "KeyMarker", "VersionIdMarker", Prefix=prefix)
        for group, is_delete_marker in (("Versions", False), ("DeleteMarkers", True))
        for item in page.get(group, ())
        if is_wanted(item["Key"]) and (is_delete_marker or not item["IsLatest"])
    ]


def _remove(client: Client, versions: list[_Version]) -> dict[_Version, str]:
    """The reason for each with content that stays."""
    reasons = {}
    for version in versions:
        try:
            client.call("delete_object", Key=version.key, VersionId=version.id)
        except Refused as refusal:
            if refusal.s3_code not in ("NoSuchKey", "NoSuchVersion") and not version.is_delete_marker:
                reasons[version] = _lock_on(client, version) or (
                    f"The server refuses to delete a version ({refusal.s3_code}). "
                    "That takes s3:DeleteObjectVersion, and no Object Lock."
                )
    return reasons


def _lock_on(client: Client, version: _Version) -> str | None:
    """A lock and a lacking permission are refused with the same code, so this asks the version itself."""
    try:
        head = client.call("head_object", Key=version.key, VersionId=version.id)
    except Refused:
        return None
    if head.get("ObjectLockLegalHoldStatus") == "ON":
        return "Object Lock keeps a version under a legal hold."
    if (until := head.get("ObjectLockRetainUntilDate")) and until > datetime.now(UTC):
        return f"Object Lock keeps a version until {until:%Y-%m-%d}."
    return None
