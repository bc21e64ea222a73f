"""Replaces the names of blocks in the settings with what the blocks hold."""

from typing import Any, TypeVar

from prefect import get_client
from prefect.blocks.core import Block
from prefect.exceptions import ObjectNotFound
from pydantic import ValidationError

from gumleaf.base.problems import Code, fault
from gumleaf.base.settings import S3Location, Settings, is_block_name
from gumleaf.blocks.services import Archivematica, Callback, Catalogue, ClamAV, Enduro
from gumleaf.blocks.storage import LocalStorage, S3Storage

B = TypeVar("B", bound=Block)
_SAVE_IT = "Save it, or set PREFECT_API_URL to the server that has it."
_SECTIONS: dict[str, type[Block]] = {
    "catalogue": Catalogue,
    "clamav": ClamAV,
    "callback": Callback,
    "enduro": Enduro,
    "archivematica": Archivematica,
}


def resolve(settings: Settings) -> Settings:
    if not settings.names_blocks:
        return settings
    changes: dict[str, Any] = {}
    for key, type_ in _SECTIONS.items():
        section = getattr(settings, key)
        if not section.block:
            continue
        if (block := _load(type_, section.block)) is None:
            raise fault(
                Code.SETTINGS_INVALID,
                f"No {type_.get_block_type_name()} block is saved as {section.block}. {_SAVE_IT}",
                f"{key}.block",
            )
        values = {name: value for name in type_.model_fields if (value := getattr(block, name)) is not None}
        if type_ is Callback:
            changes["callback_url"] = values.pop("url")
        if type_ is ClamAV and section.enabled == "auto":
            values["enabled"] = "true"
        changes[key] = section.model_copy(update=values | {"block": None})
    storage = settings.storage
    saved = {entry: _location(str(entry)) for entry in storage.locations if is_block_name(entry)}
    lists = {key: tuple(saved.get(one, one) for one in getattr(storage, key)) for key in ("locations", "later", "cold")}
    return settings.model_copy(update=changes | {"storage": storage.model_copy(update=lists)})


def _location(name: str) -> str | S3Location:
    found = [block for block in (_load(LocalStorage, name), _load(S3Storage, name)) if block]
    if len(found) != 1:
        or_a_folder = "" if "/" in name else f" For a folder of that name, write ./{name}."
        none = f"No storage block is saved as {name}. {_SAVE_IT}{or_a_folder}"
        several = (
            f"Two storage blocks are saved as {name}. Write gumleaf-s3-storage/{name} or gumleaf-local-storage/{name}."
        )
        raise fault(Code.SETTINGS_INVALID, several if found else none, "storage.locations")
    return found[0].location()


def _load(type_: type[B], name: str) -> B | None:
    """Not by `Block.load`, which emits an event each time. An idle service reads its settings every few seconds."""
    slug, _, plain = name.rpartition("/")
    if slug not in ("", type_.get_block_type_slug()):
        return None
    try:
        with get_client(sync_client=True) as client:
            document = client.read_block_document_by_name(plain, type_.get_block_type_slug())
    except ObjectNotFound:
        return None
    try:
        return type_.model_validate(document.data)
    except ValidationError as invalid:
        reasons = "; ".join(
            ": ".join([*map(str, detail["loc"]), detail["msg"].removeprefix("Value error, ")])
            for detail in invalid.errors()
        )
        raise fault(Code.SETTINGS_INVALID, f"The block {name} is not valid ({reasons}). Edit it.") from None
