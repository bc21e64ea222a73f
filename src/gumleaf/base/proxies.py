"""Keeps calls to this machine away from a web proxy, which would take them for calls to itself."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

_USUAL_HOSTS = ("localhost", "127.0.0.1", "::1")


def is_loopback(url: str | None) -> bool:
    try:
        host = urlsplit(url or "").hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def bypass_for_loopback(*urls: str | None) -> None:
    """Adds loopback to `no_proxy`, the one setting that Prefect's clients and our child processes all obey.

    Call it before making a client. The libraries know no address ranges, so name the URLs that the client will call.
    """
    if not any(value and _names_a_proxy(name.lower()) for name, value in os.environ.items()):
        return
    hosts = [*_USUAL_HOSTS, *(str(urlsplit(url).hostname) for url in urls if url and is_loopback(url))]
    for name, other_spelling in (("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")):
        given = os.environ.get(name) or os.environ.get(other_spelling, "")
        own = given.replace(",", " ").split()
        # The star means "everything" only while it stands alone.
        os.environ[name] = "*" if own == ["*"] else ",".join(dict.fromkeys(own + hosts))


def _names_a_proxy(variable: str) -> bool:
    return variable.endswith("_proxy") and variable != "no_proxy"
