"""Removes the versions of an object from a versioned bucket, where a plain delete only hides them."""

from datetime import UTC, datetime

from attrs import frozen

from gumleaf.storage.s3_client import Client, Refused

_NOT_LISTED = "The server does not list versions, so earlier ones may remain. That takes s3:ListBucketVersions."


@frozen
class _Version:
    id: str
    is_current: bool
    is_delete_marker: bool


def erase(client: Client, key: str, *, keep_current: bool) -> list[str]:
    """A sentence for each reason why a version remains. An earlier version never becomes the current one."""
    reasons: dict[str, str] = {}
    versions = _listed(client, key)
    is_visible = versions is None or any(one.is_current and not one.is_delete_marker for one in versions)
    if is_visible and not keep_current:
        try:
            client.call("delete_object", Key=key)
        except Refused as refusal:
            return [f"The server does not let gumleaf delete it ({refusal.s3_code}). That takes s3:DeleteObject."]
        versions = _listed(client, key)
    if earlier := [one for one in versions or () if not one.is_current]:
        reasons |= _remove(client, key, earlier)
        versions = _listed(client, key)
    # The current delete marker goes last, and only once it has nothing to hide.
    if versions and not keep_current and all(one.is_delete_marker for one in versions):
        reasons |= _remove(client, key, versions)
        versions = _listed(client, key)
    if versions is None:
        return [_NOT_LISTED]
    left = [one for one in versions if not (keep_current and one.is_current)]
    with_content = [one for one in left if not one.is_delete_marker]
    unexplained = "The server still lists a version, which it has kept or which was written meanwhile."
    return sorted({reasons.get(one.id, unexplained) for one in with_content or left})


def erase_earlier(client: Client, prefix: str) -> list[str]:
    """Of every key below a prefix, all but a current version that has content."""
    earlier: dict[str, None] = {}
    visible: set[str] = set()
    try:
        for page in client.pages("list_object_versions", "KeyMarker", "VersionIdMarker", Prefix=prefix):
            earlier |= {item["Key"]: None for item in page.get("DeleteMarkers", ())}
            earlier |= {item["Key"]: None for item in page.get("Versions", ()) if not item["IsLatest"]}
            visible |= {item["Key"] for item in page.get("Versions", ()) if item["IsLatest"]}
    except Refused:
        return [_NOT_LISTED]
    return sorted({reason for key in earlier for reason in erase(client, key, keep_current=key in visible)})


def _listed(client: Client, key: str) -> list[_Version] | None:
    """None if the server will not say."""
    found: list[_Version] = []
    try:
        for page in client.pages("list_object_versions", "KeyMarker", "VersionIdMarker", Prefix=key):
            for group, is_delete_marker in (("Versions", False), ("DeleteMarkers", True)):
                own = (item for item in page.get(group, ()) if item["Key"] == key)
                found += (_Version(item["VersionId"], item["IsLatest"], is_delete_marker) for item in own)
    except Refused:
        return None
    return found


def _remove(client: Client, key: str, versions: list[_Version]) -> dict[str, str]:
    """The reason for each that stays, by its id."""
    reasons = {}
    for version in versions:
        try:
            client.call("delete_object", Key=key, VersionId=version.id)
        except Refused as refusal:
            if refusal.s3_code not in ("NoSuchKey", "NoSuchVersion"):
                reasons[version.id] = _lock_on(client, key, version) or (
                    f"The server refuses to delete a version ({refusal.s3_code}). "
                    "That takes s3:DeleteObjectVersion, and no Object Lock."
                )
    return reasons


def _lock_on(client: Client, key: str, version: _Version) -> str | None:
    """A lock and a lacking permission are refused with the same code, so this asks the version itself."""
    try:
        head = client.call("head_object", Key=key, VersionId=version.id)
    except Refused:
        return None
    if head.get("ObjectLockLegalHoldStatus") == "ON":
        return "Object Lock keeps a version under a legal hold."
    if (until := head.get("ObjectLockRetainUntilDate")) and until > datetime.now(UTC):
        return f"Object Lock keeps a version until {until:%Y-%m-%d}."
    return None
