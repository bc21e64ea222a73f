"""An asset with something to delete, and ways to look for what is left of it."""

import random
from contextlib import contextmanager

from gumleaf.model.actors import Actor
from tests.support import servers
from tests.support.packages import FILES, native, update

SECRET = b"marlinspike-" + random.Random(1).randbytes(20).hex().encode()
NAME = "private/diagnosis.txt"
FIRST = FILES | {NAME: SECRET * 3}
SECOND = FILES | {NAME: SECRET * 4, "added.txt": b"Later\n"}


def stock(site, id="asset-1"):
    for members in (native(FIRST, id), update(FIRST, id), native(SECOND, id)):
        site.store(members, "sip.tar")
    return site


def without_it(files):
    return {path: data for path, data in files.items() if path != NAME}


@contextmanager
def as_(site, name):
    before, site.actor = site.actor, Actor(name, is_known=True, role="archivist")
    try:
        yield site
    finally:
        site.actor = before


def ask(site, id="asset-1", **options):
    with as_(site, "requester"):
        asked = site.request_deletion(id, "A court order", **options)
    assert asked.outcome == "requested", asked.problems
    return asked.request_id


def traces(*folders, of=(SECRET, b"diagnosis")):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(needle in path.read_bytes() for needle in of)]


def traces_in_bucket(endpoint, location):
    client, bucket = servers.s3_client(endpoint), location.split("/")[2]
    versions = client.list_object_versions(Bucket=bucket).get("Versions", ())
    read = (
        (one["Key"], client.get_object(Bucket=bucket, Key=one["Key"], VersionId=one["VersionId"])) for one in versions
    )
    return [key for key, reply in read if SECRET in reply["Body"].read()]


def lose_the_catalogue(site):
    for path in site.home.glob("catalogue.db*"):
        path.unlink()
