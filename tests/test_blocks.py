import pytest
from pydantic import ValidationError

from gumleaf import SystemFault, blocks
from gumleaf.base.settings import Settings

TYPED = {
    blocks.LocalStorage: {"path": "/mnt/third copy"},
    blocks.S3Storage: {
        "url": "s3://bucket/prefix",
        "endpoint_url": "http://127.0.0.1:9",
        "region": "here",
        "access_key_id": "key",
        "secret_access_key": "secret",
    },
    blocks.ClamAV: {"socket": "/run/clamd"},
    blocks.Catalogue: {"url": "sqlite:///a.db"},
    blocks.Callback: {"url": "http://127.0.0.1:9/results", "secret": "secret"},
    blocks.Archivematica: {"url": "http://127.0.0.1:9", "user": "keeper", "key": "key"},
    blocks.Enduro: {"api_url": "http://127.0.0.1:9", "oidc_client_id": "id", "storage_service_key": "key"},
}


def save_as_the_form_does(type_, name, data):
    """The form sends what was typed straight to the server, so no validator of ours sees it."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.actions import BlockDocumentCreate

    type_.register_type_and_schema()
    with get_client(sync_client=True) as client:
        client.create_block_document(
            BlockDocumentCreate(
                name=name, data=data, block_schema_id=type_._block_schema_id, block_type_id=type_._block_type_id
            )
        )


@pytest.mark.parametrize("type_", TYPED)
def test_space_around_a_typed_value_is_dropped(type_):
    padded, plain = type_(**{key: f" {value} \r\n" for key, value in TYPED[type_].items()}), type_(**TYPED[type_])
    assert [getattr(padded, key) for key in TYPED[type_]] == [getattr(plain, key) for key in TYPED[type_]]


@pytest.mark.parametrize(
    ("type_", "key"), [(blocks.LocalStorage, "path"), (blocks.ClamAV, "socket"), (blocks.Catalogue, "url")]
)
def test_an_empty_path_is_an_error(type_, key):
    with pytest.raises(ValidationError, match="is empty"):
        type_(**{key: " \n"})


def test_a_cleared_optional_field_is_unset():
    location = blocks.S3Storage(url="s3://bucket", endpoint_url="\n", access_key_id=" ").location()
    assert (location.endpoint_url, location.access_key_id) == (None, None)


def test_blocks_that_are_saved_already_are_trimmed_or_refused_when_loaded(prefect_server):
    save_as_the_form_does(blocks.LocalStorage, "typed-with-enter", {"path": "/mnt/third\n"})
    save_as_the_form_does(blocks.LocalStorage, "typed-empty", {"path": "\n"})
    save_as_the_form_does(blocks.Callback, "typed-with-enter", {"url": "http://127.0.0.1:9/x\n"})
    found = blocks.resolve(
        Settings(storage={"locations": ["typed-with-enter"]}, callback={"block": "typed-with-enter"})
    )
    assert (found.storage.locations, found.callback_url.get_secret_value()) == (("/mnt/third",), "http://127.0.0.1:9/x")
    with pytest.raises(SystemFault, match=r"typed-empty.*path.*is empty"):
        blocks.resolve(Settings(storage={"locations": ["typed-empty"]}))
