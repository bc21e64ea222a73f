"""What a bucket's versioning, Object Lock and lifecycle rules mean for an archive in it."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from gumleaf.base.text import count
from gumleaf.storage.s3 import S3
from gumleaf.storage.s3_client import Refused

Finding = tuple[Literal["ok", "warning"], str]
_Rule = dict[str, Any]

_NOT_SET = ("ObjectLockConfigurationNotFoundError", "NoSuchObjectLockConfiguration", "NoSuchLifecycleConfiguration")
_COLD_CLASSES = ("GLACIER", "DEEP_ARCHIVE")
_SMALL_FILE = 1_000_000
_OWN_NAME = re.compile(r"[0-9a-f]{1,3}$|[0-9a-f]{3}/|gumleaf|0=|ocfl|extensions")


def findings(location: S3) -> list[Finding]:
    """Facts and advice for `doctor`. A setting that the server will not show is named, and is no warning."""
    versioning = _setting(location, "get_bucket_versioning")
    lock = _setting(location, "get_object_lock_configuration")
    lifecycle = _setting(location, "get_bucket_lifecycle_configuration")
    found: list[Finding] = []
    if versioning is not None:
        state = {"Enabled": "on", "Suspended": "suspended"}.get(versioning.get("Status", ""), "off")
        found.append(("ok", f"Versioning is {state}."))
    if lock is not None:
        found.append(_object_lock(lock.get("ObjectLockConfiguration", {})))
    if lifecycle is not None:
        rules = [rule for rule in lifecycle.get("Rules", ()) if rule.get("Status") == "Enabled"]
        found += (finding for rule in rules for finding in _dangers(rule, location.prefix))
        found += _missing_rules(rules, location.prefix, is_versioned=bool(versioning and versioning.get("Status")))
    asked = {"versioning": versioning, "Object Lock": lock, "lifecycle rules": lifecycle}
    if hidden := [name for name, answer in asked.items() if answer is None]:
        found.append(("ok", f"Not checked, because the server does not show them: {', '.join(hidden)}."))
    return [(verdict, f"{location.name}: {sentence}") for verdict, sentence in found]


def _setting(location: S3, method: str) -> dict[str, Any] | None:
    """Empty if it is not set, and None if the server will not say."""
    try:
        return dict(location.client.call(method))
    except Refused as refusal:
        return {} if refusal.s3_code in _NOT_SET else None


def _object_lock(lock: dict[str, Any]) -> Finding:
    if lock.get("ObjectLockEnabled") != "Enabled":
        return "ok", "Object Lock is off."
    if not (retention := lock.get("Rule", {}).get("DefaultRetention")):
        return "ok", "Object Lock is on, but has no default retention, so it locks nothing that gumleaf writes."
    period = count(retention["Days"], "day") if retention.get("Days") else count(retention["Years"], "year")
    return (
        "ok",
        f"Object Lock keeps each file for {period}, in {retention['Mode'].lower()} mode. "
        "That includes the markers and abandoned files that gumleaf deletes.",
    )


def _conditions(rule: _Rule) -> dict[str, Any]:
    """A rule has them in one of three places."""
    given = rule.get("Filter", {})
    return {"Prefix": rule.get("Prefix", ""), **given.get("And", given)}


def _dangers(rule: _Rule, prefix: str) -> Iterator[Finding]:
    conditions, name = _conditions(rule), f"The lifecycle rule {rule.get('ID') or 'without a name'}"
    start = conditions["Prefix"]
    touches_archive = prefix.startswith(start) or (start.startswith(prefix) and _OWN_NAME.match(start[len(prefix) :]))
    if not touches_archive or conditions.get("Tag") or conditions.get("Tags"):  # gumleaf sets no tags.
        return
    if {"Days", "Date"} & rule.get("Expiration", {}).keys():
        yield "warning", f"{name} deletes the archive's files. Remove it, or limit it to another prefix."
    if any(move.get("StorageClass") in _COLD_CLASSES for move in rule.get("Transitions", ())):
        if conditions.get("ObjectSizeGreaterThan", 0) < _SMALL_FILE:
            yield (
                "warning",
                f"{name} moves small files to cold storage, where gumleaf cannot read its inventories and records. "
                "Limit it with ObjectSizeGreaterThan, to 1 MB or more.",
            )
        else:
            yield "ok", f"{name} moves large files to cold storage. Restore them to audit or retrieve them."


def _missing_rules(rules: list[_Rule], prefix: str, *, is_versioned: bool) -> Iterator[Finding]:
    actions = {action for rule in rules if _covers(rule, prefix) for action in rule}
    if is_versioned and "NoncurrentVersionExpiration" not in actions:
        yield (
            "warning",
            "No lifecycle rule expires old versions, so replaced inventories and whatever gumleaf may not erase "
            "stay for ever. Add one with NoncurrentVersionExpiration and ExpiredObjectDeleteMarker.",
        )
    if "AbortIncompleteMultipartUpload" not in actions:
        yield (
            "ok",
            "No lifecycle rule aborts incomplete uploads, so an interrupted repair can leave parts behind. "
            "If the server has such rules, add one with AbortIncompleteMultipartUpload.",
        )


def _covers(rule: _Rule, prefix: str) -> bool:
    conditions = _conditions(rule)
    return prefix.startswith(conditions.pop("Prefix")) and not any(conditions.values())
