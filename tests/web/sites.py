"""A public site in this process, on a real port."""

from contextlib import contextmanager

from gumleaf.model import ids
from gumleaf.web.public.app import create_app
from tests.web.desks import client_of, served


@contextmanager
def published(site, **settings):
    """Gives a client. Its `url` is the site's."""
    with served(create_app(site._home)) as url, client_of(url) as client:
        site.configure(**{"public__url": url, "public__requests_per_minute": 10**6, **settings})
        client.url = url
        yield client


def address(id):
    return ids.address(ids.asset_id(id))


def item(id):
    return f"/item/{address(id)}"


def manifest(id):
    return f"/iiif/{address(id)}/manifest"


def services(client, id):
    """The address of each page's picture."""
    bodies = (one["items"][0]["items"][0]["body"] for one in client.get(manifest(id)).json()["items"] if one["items"])
    return [one["service"][0]["id"] for one in bodies]
