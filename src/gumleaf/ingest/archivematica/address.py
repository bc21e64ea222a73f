"""Which Storage Service an import may call, and as whom."""

from typing import NamedTuple

from pydantic import SecretStr

from gumleaf.base.problems import Code, UsageError, refusal
from gumleaf.base.settings import Settings
from gumleaf.ingest.archivematica.service import StorageService
from gumleaf.model.actors import Actor
from gumleaf.model.origins import service_url
from gumleaf.policy import permissions


class Source(NamedTuple):
    url: str
    user: str
    key: SecretStr | None

    def opened(self) -> StorageService:
        return StorageService(*self)


def _configured(settings: Settings) -> Source:
    """What is not set is empty. Enduro's keys count as a whole, so that no key is paired with another's address."""
    own, enduro = settings.archivematica, settings.enduro
    if not (own.url or own.key):
        return Source(enduro.storage_service_url or "", enduro.storage_service_user or "", enduro.storage_service_key)
    return Source(own.url or "", own.user or "", own.key)


def shown(settings: Settings) -> tuple[str, str]:
    """The address and the user, if an account can import from there."""
    known = _configured(settings)
    return (service_url(known.url), known.user) if known.url and known.key else ("", "")


def chosen(settings: Settings, actor: Actor, url: str | None, user: str | None) -> Source:
    """The key goes only to the address beside it in the settings, or where whoever can read them sends it."""
    known = _configured(settings)
    if not known.key:
        raise UsageError("No API key is set for a Storage Service. Set archivematica.key or archivematica.block.")
    if not (url := url or known.url):
        raise UsageError("No Storage Service is named. Set archivematica.url.")
    if known.url and service_url(url) != service_url(known.url):
        raise refusal(Code.NOT_ALLOWED, f"The key in the settings is only for {service_url(known.url)}.")
    if not known.url and not permissions.may_choose_an_address(actor):
        raise refusal(Code.NOT_ALLOWED, "An account imports only from the address in archivematica.url. Set it.")
    if not (user := (user or "").strip() or known.user):
        raise UsageError("Name the Storage Service's user, or set archivematica.user. The option is `--user`.")
    return Source(service_url(url), user, known.key)
