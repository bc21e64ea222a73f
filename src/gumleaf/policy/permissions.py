"""The one place that says who may do what. Every operation of `Archive` and every flow is checked here by its name."""

from collections.abc import Mapping

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, refusal
from gumleaf.identity import credentials
from gumleaf.model.actors import Actor, Role, person_named

_OPERATIONS: dict[Role, tuple[str, ...]] = {
    "reader": (
        "collections",
        "diff",
        "file",
        "files",
        "folder",
        "list",
        "open_file",
        "preview",
        "retrieve",
        "search",
        "show",
        "worker",
    ),
    "depositor": (
        "batch",
        "deposit",
        "enduro_poststorage",
        "enduro_preprocessing",
        "enduro_worker",
        "ingest",
        "ingest_result",
        "ingests",
        "load_sip",
        "metadata_update",
        "migration",
        "pack",
        "receipt",
        "sweep_inbox",
    ),
    "archivist": (
        "accept",
        "add_collection",
        "approve_deletion",
        "audit",
        "cancel_deletion",
        "convert",
        "deletions",
        "desk",
        "edit",
        "edit_sheet",
        "examine",
        "export_sheet",
        "held",
        "lift",
        "log",
        "log_feed",
        "move",
        "purge",
        "reject",
        "report",
        "request_deletion",
        "restrict",
        "review",
        "serve",
        "staged",
        "status",
        "verify_log",
    ),
    "admin": (
        "add_user",
        "adopt",
        "deploy",
        "doctor",
        "issue_token",
        "password",
        "promote",
        "rebuild",
        "relocate",
        "remove_user",
        "revoke_token",
        "set_password",
        "set_role",
        "users",
    ),
}
LEAST_ROLE: dict[str, Role] = {name: role for role, names in _OPERATIONS.items() for name in names}
"""By the name of the method, flow or command, with `_` for `-`. What is not listed is for admins alone."""

_WITH_PARAMETER: dict[tuple[str, str], Role] = {("retrieve", "override"): "archivist"}
_FOR_ONESELF = {"issue_token", "revoke_token", "set_password"}
"""Every account may do these to itself."""


def authorised(
    home: Home, operation: str, actor: Actor | None = None, arguments: Mapping[str, object] | None = None
) -> Actor:
    """The actor as the accounts have it now; by default that of this process. Raises NotAllowed."""
    actor = credentials.confirmed(home, actor) if actor else credentials.signed_in(home)
    require(actor, operation, arguments or {})
    return actor


def require(actor: Actor, operation: str, arguments: Mapping[str, object]) -> None:
    name = operation.replace("-", "_")
    if name in _FOR_ONESELF and actor.is_known and person_named(str(arguments.get("name"))) == actor.person:
        return
    needs = [(f"`{operation}`", LEAST_ROLE.get(name, "admin"))]
    for (listed, parameter), role in _WITH_PARAMETER.items():
        if listed == name and arguments.get(parameter) is not None:
            needs.append((f"`{operation}` with `{parameter}`", role))
    for what, least in needs:
        if not actor.has_role(least):
            who = actor.entered_by or actor.name
            raise refusal(Code.NOT_ALLOWED, f"{what} needs the role {least}, and {who} has the role {actor.role}.")


def may_see_withdrawn(actor: Actor) -> bool:
    """Whoever decides on a deletion must see what it is about."""
    return actor.has_role("archivist")


def may_see_locations(actor: Actor) -> bool:
    return actor.has_role("archivist")


def may_see_all_deposits(actor: Actor) -> bool:
    return actor.has_role("archivist")


def may_change_any_asset(actor: Actor) -> bool:
    """A depositor's SIP for an asset that another has deposited is held for review."""
    return actor.has_role("archivist")
