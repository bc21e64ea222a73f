"""Storage locations."""

from prefect.blocks.core import Block
from pydantic import Field, SecretStr

from gumleaf.base.settings import S3Location, Trimmed


class LocalStorage(Trimmed, Block):
    """A folder that holds one copy of the archive. Name it in `storage.locations`."""

    _block_type_name = "gumleaf Local Storage"
    _block_type_slug = "gumleaf-local-storage"

    path: str = Field(description="The folder, as every worker sees it. It must be empty when first used.")

    def location(self) -> str:
        return self.path if self.path.startswith(("/", "~")) else f"./{self.path}"


class S3Storage(Trimmed, Block):
    """An S3 prefix that holds one copy of the archive. Name it in `storage.locations`."""

    _block_type_name = "gumleaf S3 Storage"
    _block_type_slug = "gumleaf-s3-storage"

    url: str = Field(pattern=r"^s3://[^/]+", description="s3://bucket/prefix. The bucket must exist.")
    endpoint_url: str | None = Field(default=None, description="The server's URL, if it is not AWS.")
    region: str | None = Field(default=None, description="The bucket's region.")
    access_key_id: SecretStr | None = Field(
        default=None, description="Empty to use the worker's AWS_* variables or role."
    )
    secret_access_key: SecretStr | None = Field(default=None, description="The secret that belongs to the access key.")

    def location(self) -> S3Location:
        return S3Location(**{name: getattr(self, name) for name in S3Location.model_fields})
