"""Saves blocks for a site with PostgreSQL and S3, from the environment. The Prefect UI can do the same by hand.

    export PREFECT_API_URL=http://127.0.0.1:4200/api PREFECT_API_AUTH_STRING=$(gumleaf password)
    CATALOGUE_URL=postgresql://... STORAGE_URL=s3://bucket/prefix python save_blocks.py

For a Prefect server of your own, give its URL and password instead. Then name the blocks in gumleaf.toml:

    storage.locations = ["main"]
    catalogue.block = "main"
"""

import os

from gumleaf.blocks import Catalogue, S3Storage

Catalogue(url=os.environ["CATALOGUE_URL"]).save("main", overwrite=True)
S3Storage(
    url=os.environ["STORAGE_URL"],
    endpoint_url=os.environ.get("AWS_ENDPOINT_URL"),
    access_key_id=os.environ.get("AWS_ACCESS_KEY_ID"),
    secret_access_key=os.environ.get("AWS_SECRET_ACCESS_KEY"),
).save("main", overwrite=True)
