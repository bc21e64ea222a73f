"""Outside judges of what gumleaf writes."""

import logging
import tarfile
import tempfile
from pathlib import Path

import bagit
import ocfl
from lxml import etree


def assert_valid_ocfl(location, objects=None):
    """By ocfl-py, with every digest checked."""
    if str(location).startswith("s3:"):
        import s3fs

        s3fs.S3FileSystem.clear_instance_cache()  # ocfl-py would keep an old endpoint and old listings.
    root = ocfl.StorageRoot(root=str(location))
    logging.disable(logging.INFO)
    try:
        assert root.validate(validate_objects=True, check_digests=True), str(root.log)
    finally:
        logging.disable(logging.NOTSET)
    assert root.good_objects == root.num_objects, root.errors
    assert objects in (None, root.num_objects)


def assert_valid_bag(aip_tar):
    with tempfile.TemporaryDirectory() as folder, tarfile.open(aip_tar) as archive:
        archive.extractall(folder, filter="data")
        bag = bagit.Bag(f"{folder}/aip")
        bag.validate()
        # bagit does not check this rule of version 1.0.
        assert bag.version_info == (0, 97) or "%" not in Path(folder, "aip/manifest-sha256.txt").read_text()


def assert_valid_xml(data, schema):
    etree.XMLSchema(etree.parse(str(schema))).assertValid(etree.fromstring(data))
