"""Saves blocks for S3 and PostgreSQL, from the environment. The Prefect UI can do the same by hand.

Run it with the Python that has gumleaf. NAME is the blocks' name, by default `main`:

    export PREFECT_API_URL=http://127.0.0.1:4200/api PREFECT_API_AUTH_STRING=$(gumleaf password)
    STORAGE_URL=s3://bucket/prefix CATALOGUE_URL=postgresql://... python save_blocks.py [NAME]

Either URL may be left out. For a Prefect server of your own, give its URL and password instead. The storage block takes
AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. A block of the same name is replaced.
"""

import argparse
import os

from gumleaf.blocks import Catalogue, S3Storage


def variable(name: str) -> str | None:
    return os.environ.get(name) or None


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("name", metavar="NAME", nargs="?", default="main")
name = parser.parse_args().name
if not variable("PREFECT_API_URL"):
    parser.error("Set PREFECT_API_URL to the server that is to keep the blocks.")
if not (variable("STORAGE_URL") or variable("CATALOGUE_URL")):
    parser.error("Set STORAGE_URL, CATALOGUE_URL or both.")

if url := variable("STORAGE_URL"):
    S3Storage(
        url=url,
        endpoint_url=variable("AWS_ENDPOINT_URL"),
        region=variable("AWS_REGION") or variable("AWS_DEFAULT_REGION"),
        access_key_id=variable("AWS_ACCESS_KEY_ID"),
        secret_access_key=variable("AWS_SECRET_ACCESS_KEY"),
    ).save(name, overwrite=True)
    print(f'Saved. In gumleaf.toml, add "{S3Storage.get_block_type_slug()}/{name}" to storage.locations.')
if url := variable("CATALOGUE_URL"):
    Catalogue(url=url).save(name, overwrite=True)
    print(f'Saved. In gumleaf.toml, set catalogue.block = "{name}". Then run `gumleaf rebuild`.')
