"""What a bucket's versioning, Object Lock, replication and lifecycle rules mean for an archive in it."""

from collections.abc import Iterator
from typing import Any, Literal

from gumleaf.base.text import count
from gumleaf.storage.s3 import S3
from gumleaf.storage.s3_cold import COLD_CLASSES
from gumleaf.storage.s3_settings import Rule, conditions_of, replicas, setting, touches_archive

Finding = tuple[Literal["ok", "warning"], str]

_SMALL_FILE = 1_000_000


def findings(location: S3) -> list[Finding]:
    """Facts and advice for `doctor`. A setting that the server will not show is named, and is no warning."""
    versioning = setting(location.client, "get_bucket_versioning")
    lock = setting(location.client, "get_object_lock_configuration")
    lifecycle = setting(location.client, "get_bucket_lifecycle_configuration")
    replicated_to = replicas(location.client, location.prefix)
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
    for name in replicated_to or ():
        found.append(("warning", f"It is replicated to {name}, which a deletion does not reach."))
    found += _trials(location)
    asked = {"versioning": versioning, "Object Lock": lock, "lifecycle rules": lifecycle, "replication": replicated_to}
    if hidden := [name for name, answer in asked.items() if answer is None]:
        found.append(("ok", f"Not checked, because the server does not show them: {', '.join(hidden)}."))
    return [(verdict, f"{location.name}: {sentence}") for verdict, sentence in found]


def _trials(location: S3) -> Iterator[Finding]:
    """No setting shows what the server honours, or what this key may do."""
    if not location.can_decide():
        yield "warning", "It ignores create-only writes, so it can hold a copy but can never be promoted to primary."
    if location.is_versioned():
        with location.probe() as key:
            for _ in range(2):
                location.replace(key, [], 0)
            reasons = location.erase_versions_of(key)
        yield from (("warning", f"A deletion would stay pending here. {reason}") for reason in reasons)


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


def _dangers(rule: Rule, prefix: str) -> Iterator[Finding]:
    conditions, name = conditions_of(rule), f"The lifecycle rule {rule.get('ID') or 'without a name'}"
    if not touches_archive(rule, prefix):
        return
    if {"Days", "Date"} & rule.get("Expiration", {}).keys():
        yield "warning", f"{name} deletes the archive's files. Remove it, or limit it to another prefix."
    if any(move.get("StorageClass") in COLD_CLASSES for move in rule.get("Transitions", ())):
        if conditions.get("ObjectSizeGreaterThan", 0) < _SMALL_FILE:
            yield (
                "warning",
                f"{name} moves small files to cold storage, where gumleaf cannot read its inventories and records. "
                "Limit it with ObjectSizeGreaterThan, to 1 MB or more.",
            )
        else:
            yield (
                "warning",
                f"{name} moves large files to cold storage, with the file lists and METS of large assets. "
                "Name the location in storage.cold instead.",
            )


def _missing_rules(rules: list[Rule], prefix: str, *, is_versioned: bool) -> Iterator[Finding]:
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


def _covers(rule: Rule, prefix: str) -> bool:
    conditions = conditions_of(rule)
    return prefix.startswith(conditions.pop("Prefix")) and not any(conditions.values())
