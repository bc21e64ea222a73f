"""OpenID Connect's code flow, with PKCE. Authlib checks the ID token's signature, issuer, audience, nonce and time."""

import logging
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from starlette.exceptions import HTTPException

from gumleaf.base import proxies
from gumleaf.base.settings import DeskSettings
from gumleaf.identity.sign_on import Identity

_SECONDS, _CLOCK_SKEW = 15, 30


class _Client(OAuth2Mixin, OpenIDMixin, BaseApp):
    client_cls = OAuth2Session


class Provider:
    def __init__(self, settings: DeskSettings) -> None:
        assert settings.oidc_issuer
        proxies.bypass_for_loopback(settings.oidc_issuer)
        self._issuer, self._claim, secret = (
            settings.oidc_issuer,
            settings.oidc_groups_claim,
            settings.oidc_client_secret,
        )
        self._client: Any = _Client(
            cast(Any, None),  # No framework keeps the state for it.
            client_id=settings.oidc_client_id,
            client_secret=secret.get_secret_value() if secret else None,
            server_metadata_url=f"{self._issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *settings.oidc_scope.split()])),
                "code_challenge_method": "S256",
                "default_timeout": _SECONDS,
            },
        )

    def begin(self, back_to: str) -> dict[str, str]:
        """The `url` to send them to, and the `state`, `nonce` and `code_verifier` to remember."""
        with _translated():
            self._metadata()
            return dict(self._client.create_authorization_url(back_to))

    def finish(self, back_to: str, code: str, remembered: Mapping[str, str]) -> Identity:
        with _translated():
            metadata = self._metadata()
            token = self._client.fetch_access_token(back_to, code=code, code_verifier=remembered["code_verifier"])
            wanted = {"iss": metadata["issuer"], "aud": self._client.client_id}
            options = {claim: {"essential": True, "values": [value]} for claim, value in wanted.items()}
            claims = self._client.parse_id_token(token, remembered["nonce"], options, leeway=_CLOCK_SKEW)
            if not (claims and isinstance(claims["sub"], str) and claims["sub"]):
                raise ValueError("it has sent no ID token with a subject")
            if _groups_in(claims, self._claim) is None and metadata.get("userinfo_endpoint"):
                more = self._client.userinfo(token=token)
                claims = {**more, **claims} if more.get("sub") == claims["sub"] else claims
        name = claims.get("preferred_username") or claims.get("email") or claims.get("name") or ""
        return Identity(self._issuer, claims["sub"], str(name), _groups_in(claims, self._claim) or ())

    def _metadata(self) -> Mapping[str, Any]:
        metadata: Mapping[str, Any] = self._client.load_server_metadata()
        if str(metadata.get("issuer")).rstrip("/") != self._issuer:
            raise ValueError("it calls itself another issuer than desk.oidc_issuer")
        return metadata


def _groups_in(claims: Mapping[str, Any], claim: str) -> tuple[str, ...] | None:
    """A claim's name may have dots, or else lead through objects as `realm_access.roles` does."""
    found: Any = claims
    for name in [claim] if claim in claims else claim.split("."):
        found = found.get(name) if isinstance(found, Mapping) else None
    names = [found] if isinstance(found, str) else found
    if not isinstance(names, list):
        return None
    return tuple(sorted({unicodedata.normalize("NFC", one.strip()) for one in names if isinstance(one, str)}))


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except requests.RequestException as error:
        logging.getLogger(__name__).warning("The sign-on's provider fails: %s", error)
        raise HTTPException(503, "The sign-on does not answer just now. Try again later.") from None
    except (AuthlibBaseError, ValueError, LookupError) as error:
        raise HTTPException(401, f"The sign-on's answer is refused ({error}).") from None
