"""The services that an archive talks to. Fields are named as in the settings, which they override."""

from prefect.blocks.core import Block
from pydantic import Field, SecretStr

from gumleaf.base.settings import Trimmed


class ClamAV(Trimmed, Block):
    """A clamd to scan with. Name it in `clamav.block`. The scan is then required."""

    _block_type_name = "gumleaf ClamAV"
    _block_type_slug = "gumleaf-clamav"

    socket: str = Field(description="The path of clamd's socket, or host:port.")
    max_file_size: int | None = Field(
        default=None, description="Files of more bytes count as not scanned. Empty for as many as clamd reads."
    )
    continue_on_error: bool | None = Field(default=None, description="Store SIPs unscanned while clamd is unreachable.")
    require_complete: bool | None = Field(
        default=None, description="Reject a SIP with a file that could not be scanned."
    )


class Catalogue(Trimmed, Block):
    """The database for the catalogue and search index. Name it in `catalogue.block`."""

    _block_type_name = "gumleaf Catalogue"
    _block_type_slug = "gumleaf-catalogue"

    url: SecretStr = Field(description="postgresql://user:password@host/database, or sqlite:///path.")


class Callback(Trimmed, Block):
    """Where results are POSTed. Name it in `callback.block`."""

    _block_type_name = "gumleaf Callback"
    _block_type_slug = "gumleaf-callback"

    url: SecretStr = Field(description="The receiver's http or https URL.")
    secret: SecretStr | None = Field(default=None, description="If set, each body is signed with HMAC-SHA256.")
    timeout: float | None = Field(default=None, description="Seconds to wait for the receiver.")


class Archivematica(Trimmed, Block):
    """The Storage Service that `import-archivematica` takes AIPs from. Name it in `archivematica.block`."""

    _block_type_name = "gumleaf Archivematica"
    _block_type_slug = "gumleaf-archivematica"

    url: str = Field(description="The Storage Service's base URL. The key is sent to no other.")
    user: str | None = Field(default=None, description="The Storage Service user.")
    key: SecretStr = Field(description="That user's API key.")


class Enduro(Trimmed, Block):
    """Where poststorage fetches AIPs: Enduro's API, or Archivematica's Storage Service. Name it in `enduro.block`."""

    _block_type_name = "gumleaf Enduro"
    _block_type_slug = "gumleaf-enduro"

    api_url: str | None = Field(default=None, description="The base URL of Enduro's API.")
    oidc_token_url: str | None = Field(
        default=None, description="The OIDC token endpoint, if Enduro's API needs a token."
    )
    oidc_client_id: str | None = Field(default=None, description="The OIDC client's id.")
    oidc_client_secret: SecretStr | None = Field(default=None, description="The OIDC client's secret.")
    storage_service_url: str | None = Field(
        default=None, description="The base URL of Archivematica's Storage Service."
    )
    storage_service_user: str | None = Field(default=None, description="The Storage Service user.")
    storage_service_key: SecretStr | None = Field(default=None, description="That user's API key.")
