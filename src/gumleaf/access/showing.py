"""An asset's fields, files and history, once the catalogue has read from storage what it still lacks of them."""

from functools import partial

from attrs import evolve

from gumleaf import policy
from gumleaf.access import links
from gumleaf.catalogue import details
from gumleaf.catalogue.details import AssetDetail
from gumleaf.model.corrections import UNCONFIRMED
from gumleaf.policy import Principal
from gumleaf.policy.server_paths import ServerPaths
from gumleaf.preservation.stored_curation import catalogue_if_unread
from gumleaf.repository import Repository


def show(repository: Repository, who: Principal, id: str, version: int | None, *, with_files: bool) -> AssetDetail:
    catalogue_if_unread(repository, id)
    where = repository.catalogue, policy.visible(who), id, version, repository.location_names
    read = partial(details.show, *where, with_files=with_files)
    asset = read()
    if any(event.outcome == UNCONFIRMED for event in asset.events):
        from gumleaf.preservation.upgrading import read_afresh

        read_afresh(repository, asset.asset_id)
        asset = read()
    asset = evolve(asset, public=links.of_one(repository, asset.asset_id, is_collection=asset.is_collection))
    return ServerPaths(repository, who).hidden_in_asset(asset)
