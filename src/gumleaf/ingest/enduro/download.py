"""Fetches a stored AIP from Enduro's API or from Archivematica's Storage Service."""

from http.cookies import SimpleCookie
from pathlib import Path

import httpx

from gumleaf.base import proxies
from gumleaf.base.problems import Code, fault
from gumleaf.base.settings import EnduroSettings, Settings
from gumleaf.ingest import downloading
from gumleaf.ingest.archivematica.service import StorageService
from gumleaf.ingest.downloading import NotNow, checked, not_now, refused, talking_to

TICKET = "enduro-aip-download-ticket"


def download(settings: Settings, aip_uuid: str, target: Path) -> int:
    """Returns the size. Neither source serves ranges, so each try starts again."""
    enduro, cause = settings.enduro, ""
    if bool(enduro.api_url) == bool(enduro.storage_service_url):
        message = (
            "Set one source for AIPs: enduro.api_url for a3m, or for Archivematica enduro.storage_service_url "
            "with storage_service_user and storage_service_key."
        )
        raise fault(Code.SETTINGS_INVALID, message)
    source = _from_enduro if enduro.api_url else _from_storage_service
    for attempt in range(enduro.download_attempts):
        downloading.wait(downloading.pause_before(attempt, enduro.download_retry_seconds))
        try:
            return source(enduro, aip_uuid, target, settings.limits.max_bytes)
        except NotNow as error:
            cause = str(error)
    raise refused(f"The AIP could not be downloaded in {enduro.download_attempts} tries. The last: {cause}")


def _from_enduro(settings: EnduroSettings, aip_uuid: str, target: Path, max_bytes: int) -> int:
    proxies.bypass_for_loopback(settings.api_url, settings.oidc_token_url)
    with downloading.client() as client, talking_to("Enduro"):
        url, headers = f"{str(settings.api_url).rstrip('/')}/storage/aips/{aip_uuid}", _bearer(client, settings)
        status = checked(client.get(url, headers=headers), "Enduro").json()["status"]
        if status == "deleted":
            raise refused("Enduro has deleted this AIP.")
        if status not in ("stored", "pending"):
            raise not_now(f"Enduro gives the AIP's status as {status}.")
        # A ticket works once, for 5 seconds. Its cookie is marked Secure, so a jar would keep it from plain HTTP.
        granted = checked(client.post(f"{url}/download", headers=headers), "Enduro")
        cookies = SimpleCookie("; ".join(value.partition(";")[0] for value in granted.headers.get_list("set-cookie")))
        ticket = {"Cookie": f"{TICKET}={cookies[TICKET].coded_value}"} if TICKET in cookies else {}
        with client.stream("GET", f"{url}/download", headers=ticket) as response:
            if response.status_code in (401, 403):
                raise not_now("Enduro did not accept the download ticket.")
            return downloading.save(checked(response, "Enduro"), target, max_bytes)


def _bearer(client: httpx.Client, settings: EnduroSettings) -> dict[str, str]:
    if not settings.oidc_token_url:
        return {}
    secret = settings.oidc_client_secret.get_secret_value() if settings.oidc_client_secret else ""
    form = {"grant_type": "client_credentials", "scope": settings.oidc_scope, "audience": settings.oidc_audience}
    form |= {"client_id": settings.oidc_client_id, "client_secret": secret}
    with talking_to(who := "The OIDC provider"):
        answer = client.post(settings.oidc_token_url, data={k: v for k, v in form.items() if v}, follow_redirects=False)
        return {"Authorization": f"Bearer {checked(answer, who).json()['access_token']}"}


def _from_storage_service(settings: EnduroSettings, aip_uuid: str, target: Path, max_bytes: int) -> int:
    url, user = str(settings.storage_service_url), settings.storage_service_user or ""
    with StorageService(url, user, settings.storage_service_key) as service:
        package = service.package(aip_uuid)
        if not package.is_stored:
            said = f"The Storage Service gives the AIP's status as {package.status}."
            raise refused(said) if package.status in ("DELETED", "FAIL") else not_now(said)
        return service.download(package, target, max_bytes)
