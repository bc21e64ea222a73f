"""Reads a bucket's settings, and tells which of its lifecycle and replication rules concern an archive in it."""

import re
from typing import Any

from gumleaf.storage.backend import Refused
from gumleaf.storage.s3_client import Client

Rule = dict[str, Any]

_NOT_SET = (
    "ObjectLockConfigurationNotFoundError",
    "NoSuchObjectLockConfiguration",
    "NoSuchLifecycleConfiguration",
    "ReplicationConfigurationNotFoundError",
)
_OWN_NAME = re.compile(r"[0-9a-f]{1,3}$|[0-9a-f]{3}/|gumleaf|0=|ocfl|extensions")


def setting(client: Client, method: str) -> dict[str, Any] | None:
    """Empty if it is not set, and None if the server will not say."""
    try:
        return dict(client.call(method))
    except Refused as refusal:
        return {} if refusal.s3_code in _NOT_SET else None


def conditions_of(rule: Rule) -> dict[str, Any]:
    """A rule has them in one of three places."""
    given = rule.get("Filter", {})
    return {"Prefix": rule.get("Prefix", ""), **given.get("And", given)}


def touches_archive(rule: Rule, prefix: str) -> bool:
    conditions = conditions_of(rule)
    if conditions.get("Tag") or conditions.get("Tags"):  # gumleaf sets no tags.
        return False
    start = conditions["Prefix"]
    return prefix.startswith(start) or bool(start.startswith(prefix) and _OWN_NAME.match(start[len(prefix) :]))


def replicas(client: Client, prefix: str) -> list[str] | None:
    """The buckets that the archive is replicated to, or None if the server will not say.

    A rule that is disabled counts too, since its replica still has what was copied before.
    """
    if (found := setting(client, "get_bucket_replication")) is None:
        return None
    rules = found.get("ReplicationConfiguration", {}).get("Rules", ())
    named = (rule.get("Destination", {}).get("Bucket", "") for rule in rules if touches_archive(rule, prefix))
    return sorted({name.rpartition(":")[2] or "another zone" for name in named})
