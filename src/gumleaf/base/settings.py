"""Settings, from `gumleaf.toml` in the archive's home and from `GUMLEAF_*` variables.

`make docs` writes the explanation below each into the manual.
"""

import codecs
import difflib
import hashlib
import json
import os
import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem, SystemFault, fault
from gumleaf.pronom import registry

_OF_ONE_MACHINE = re.compile(
    "GUMLEAF_(HOME|TOKEN|TEST_|CATALOGUE|INBOX|DESK|PUBLIC|ENDURO|CALLBACK|NOTIFY|PARSERS|CLAMAV__SOCKET"
    "|ARCHIVEMATICA__KEY|KEEP_WARM)"
)


def _as_list(value: object) -> object:
    """A variable may hold a JSON list, or entries with commas between them."""
    if isinstance(value, str):
        value = json.loads(value) if value.lstrip().startswith("[") else [v for v in value.split(",") if v.strip()]
    if not isinstance(value, list | tuple):
        return value
    entries = [entry.strip() if isinstance(entry, str) else entry for entry in value]
    if "" in entries:
        raise ValueError("an entry is empty")
    return entries


def _as_urls(value: object) -> object:
    """A comma may be part of a URL, as between the addresses of a mail."""
    is_plain = isinstance(value, str) and not value.lstrip().startswith("[")
    return _as_list(re.split(r"[,\s]+(?=\w+://)", str(value)) if is_plain and str(value).strip() else value)


def _lower(value: object) -> object:
    return str(value).strip().lower() if isinstance(value, str | bool) else value


def _http_url(value: SecretStr) -> SecretStr:
    if not re.match(r"https?://[^/\s]+", value.get_secret_value(), re.IGNORECASE):
        raise ValueError("must start with http:// or https://")
    return value


def _issuer(value: str) -> str:
    if not re.match(r"https://[^/\s]+|http://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$)", value):
        raise ValueError("must start with https://, unless it is on this machine")
    return value.rstrip("/")


def _format_pattern(value: str) -> str:
    # A pattern that can match nothing would switch a deny rule off without a word.
    pattern = value.strip().lower()
    if not re.fullmatch(r"\*|[\w*.+-]+/[\w*.+-]+", pattern):
        raise ValueError(f"{value!r} is neither a PRONOM id such as fmt/18 nor a MIME pattern such as image/*")
    if not registry.ids_matching(pattern):
        close = registry.closest_pattern(pattern)
        advice = f"Did you mean {close}?" if close else "Name the format by its PRONOM id"
        raise ValueError(f"{value!r} matches no format that PRONOM knows. {advice}")
    return pattern


def _code_page(value: str) -> str:
    try:
        return codecs.lookup(value).name
    except LookupError:
        raise ValueError(f"{value!r} is no known code page") from None


def _plain_size(value: object) -> object:
    # ByteSize would stop at the comma of "1,5 GB" or "25,000,000", and take the rest for nothing.
    if isinstance(value, str) and not re.fullmatch(r"\s*[0-9]+(\.[0-9]+)?\s*([kmgtp]i?)?b?\s*", value, re.IGNORECASE):
        raise ValueError('write a size as 25000000, "25 MB" or "1.5 GiB"')
    return value.strip() if isinstance(value, str) else value


Size = Annotated[ByteSize, BeforeValidator(_plain_size)]
Listed = BeforeValidator(_as_list)
Url = Annotated[SecretStr, AfterValidator(_http_url)]
Patterns = Annotated[tuple[Annotated[str, AfterValidator(_format_pattern)], ...], NoDecode, Listed]
Site = Annotated[str, Field(pattern=r"^https?://[\w.:\[\]-]+/?$")]
Seconds = Annotated[float, Field(ge=0)]
Positive = Annotated[int, Field(gt=0)]


class Trimmed(BaseModel):
    """Values that a person types or pastes. A newline behind a path would name another folder."""

    @field_validator("*", mode="before")
    @classmethod
    def _trim(cls, value: object, info: ValidationInfo) -> object:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if not isinstance(text, str):
            return value
        field = cls.model_fields[str(info.field_name)]
        if text.strip() or isinstance(field.default, tuple):
            return text.strip()
        if field.default is None and Path not in get_args(field.annotation):
            return None
        raise ValueError("it is empty")


class Section(Trimmed):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class S3Location(Section):
    """An S3 prefix. What is left unset comes from the standard `AWS_*` variables."""

    url: Annotated[str, Field(pattern=r"^s3://[^/]+")]
    endpoint_url: str | None = None
    region: str | None = None
    access_key_id: SecretStr | None = None
    secret_access_key: SecretStr | None = None


class StorageSettings(Section):
    locations: Annotated[tuple[str | S3Location, ...], NoDecode, Listed, Field(min_length=1)] = ("./storage",)
    """Each holds a whole copy. It is a folder, `s3://bucket/prefix` with the standard `AWS_*` variables, or the name of
    a storage block. A bare lower-case word is a block's name."""
    later: Annotated[tuple[str | S3Location, ...], NoDecode, Listed] = ()
    """Those of `storage.locations`, written as they stand there, that an ingest does not wait for. See
    docs/operators/late-and-cold.md."""
    cold: Annotated[tuple[str | S3Location, ...], NoDecode, Listed] = ()
    """Those S3 locations, written as in `storage.locations`, whose large files go to an archive class."""
    cold_class: Literal["GLACIER", "DEEP_ARCHIVE"] = "GLACIER"
    """That class."""
    cold_min_size: Size = ByteSize(10**6)
    """Smaller files stay warm."""
    recall_tier: Literal["Standard", "Bulk"] = "Standard"
    """`Bulk` is slower and cheaper."""
    recall_days: Annotated[int, Field(ge=2)] = 7
    """How long a recalled file stays readable. A recall that expires unused is asked for again."""
    parity: bool = True
    """Whether commits get parity. With `audit.repair`, an audit adds it to a good asset that lacks it, such as one of
    gumleaf 0.1.0. That reads it once more within the budget, and makes no new version or revision."""


class CatalogueSettings(Section):
    url: SecretStr | None = None
    """`postgresql://user:password@host/database`, or `sqlite:///path`. Without it, SQLite in the home."""
    block: str | None = None
    """A saved Prefect block, whose values override this section."""
    lock_timeout: Seconds = 3600
    """Seconds to wait for another writer of the same asset. One that is alive but stuck keeps its lock."""
    silence_seconds: Annotated[int, Field(ge=6, le=3600)] = 60
    """After this silence, from 6 to 3600 seconds, PostgreSQL takes a machine for cut off and frees its locks. After a
    restart of PostgreSQL, each process has a quarter of it to take its own locks back."""


class ClamavSettings(Section):
    enabled: Annotated[Literal["auto", "true", "false"], BeforeValidator(_lower)] = "auto"
    """With `auto`, gumleaf scans if the socket exists or the archive has ever scanned. A stopped clamd removes its
    socket, so from then on a missing one is an outage."""
    socket: str | None = None
    """A path, or `host:port`. Without it, `/run/clamav/clamd.ctl` or another usual path."""
    continue_on_error: bool = False
    """Store SIPs unscanned while clamd is unreachable."""
    max_file_size: Size | None = None
    """Larger files count as not scanned, even if clamd reads them. Without it, clamd's own limit applies."""
    require_complete: bool = False
    """Take only SIPs of which every file was scanned."""
    timeout: Seconds = 300
    """Seconds to wait for a verdict, and to spend on the parts of one file."""
    block: str | None = None
    """A saved Prefect block, whose values override this section."""


class FormatSettings(Section):
    allow: Patterns = ()
    """With this list, every other format is rejected. If it names a format that only a file's extension speaks for,
    that file is taken with a warning. For the patterns, see docs/archivists/checks.md#policy."""
    deny: Patterns = ()
    """Formats that are rejected. This wins over `formats.review`."""
    review: Patterns = ()
    """Formats that hold a SIP for review. This wins over `formats.allow`."""
    unknown: Annotated[Literal["allow", "warn", "review", "reject"], BeforeValidator(_lower)] = "warn"
    """What follows from a file that was not identified."""
    at_risk: Patterns = ()
    """The formats that the report lists as at risk. gumleaf has no such list of its own."""


class ValidationSettings(Section):
    enabled: bool = True
    """Whether files are checked against the rules of their formats."""
    damaged: Annotated[Literal["warn", "review", "reject"], BeforeValidator(_lower)] = "warn"
    """What follows at an ingest from a file that breaks them."""
    encrypted: Annotated[Literal["allow", "warn", "review", "reject"], BeforeValidator(_lower)] = "warn"
    """What follows from an encrypted file."""


class ParserSettings(Section):
    max_seconds: Annotated[float, Field(ge=0.001, le=10**6)] = 60
    """The time that a parser may take for each 100 MB of a file. A conversion may take 30 times as long."""
    max_memory: Annotated[Size, Field(ge=100_000_000)] = ByteSize(4 * 10**9)
    """The memory that a parser may take. To be converted, a page must fit into it a few times over."""


class ExamineSettings(Section):
    index_text: bool = True
    """Whether an examination reads the text, members and personal data of files. If not, it removes those of each asset
    that it looks at."""
    max_depth: Annotated[int, Field(ge=1, le=50)] = 10
    """How many levels of zips and mail within one stored file are opened."""
    max_expansion: Positive = 100
    """How much one stored file may unpack to, as a multiple of its size or of 1 MB, and at most `limits.max_bytes`. Its
    members' text may have as many characters. What lies within the limits is read all the same."""
    terms: dict[Annotated[str, Field(pattern=r"^\w[\w -]{0,39}$")], Annotated[tuple[str, ...], NoDecode, Listed]] = {}
    """Further kinds of personal data, by name, as in `health = ["diagnos*", "sick leave"]`. Their terms are found as a
    search would find them."""
    max_seconds: Seconds = 3600
    """An examination without ids begins no further asset after this time."""
    max_bytes: Size | None = None
    """Nor after it has read this much."""


class MetadataSettings(Section):
    schemas: Annotated[tuple[Path, ...], NoDecode, Listed] = ()
    """XSD files for a native SIP's METS. Nothing is fetched, so list what they import before them."""


class Limits(Section):
    max_bytes: Size = ByteSize(4 * 10**12)
    """The unpacked size of a SIP, and the size of an upload or of an AIP that is downloaded."""
    max_files: Positive = 1_500_000
    """The files and folders of a SIP, and the members of one stored file. A zip that lists more is not opened."""
    max_depth: Annotated[int, Field(gt=0, le=700)] = 256
    """The depth of folders."""
    max_mets_size: Size = ByteSize(10**9)
    """The size of a METS or a manifest."""


class ContainerSettings(Section):
    zip_code_page: Annotated[str, AfterValidator(_code_page)] = "cp437"
    """For the names in a zip that lacks the UTF-8 flag. One made on Unix or macOS keeps their bytes instead."""


class CallbackSettings(Section):
    secret: SecretStr | None = None
    """With it, a callback's header `Gumleaf-Signature` is `sha256=` and the hex HMAC-SHA256 of the body."""
    timeout: Seconds = 10
    """Seconds to wait for the receiver."""
    give_up_days: Seconds = 14
    """How long a callback that was not taken is sent again, at most an hour apart."""
    block: str | None = None
    """A saved Prefect block, whose values override this section."""


class DownloadSettings(Section):
    base_url: str | None = None
    """Where your own web server shows `downloads/`. Turn its folder listings off, and keep `gumleaf serve`, a sweep or
    a purge running: they remove a DIP from ten minutes before the first day of a restriction on it."""
    keep_hours: Seconds = 168
    """How long a DIP or a preview stays."""
    max_previews: Annotated[Size, Field(ge=1_000_000)] = ByteSize(10**10)
    """How much previews and tiles may take. Above it, the oldest go."""


class InboxSettings(Section):
    workers: Positive = 2
    """Processes on each machine for the inbox, and as many for the items of a large job."""
    settle_seconds: Seconds = 10
    """How long a SIP must lie unchanged."""
    retry_seconds: Seconds = 30
    """The first pause after a system error. It doubles, up to an hour."""


class AuditSettings(Section):
    repair: bool = True
    """Whether the audit repairs."""
    max_seconds: Seconds = 3600
    """An audit without ids begins no further asset after this time."""
    max_bytes: Size | None = None
    """Nor after it has read this much."""
    within_days: Positive = 90
    """How often each asset should be audited. `status`, `doctor` and the report warn if the oldest check, or a round of
    all assets at the daily budget, is past it."""
    cold_bytes_per_month: Size = ByteSize(10**10)
    """How much is recalled in a calendar month to be read back. 0 for nothing."""


class DeskSettings(Section):
    url: Site | None = None
    """Where a proxy shows the desk, such as `https://archive.example.org`. The desk answers only to that and to
    loopback names, and notices link to it. Without it, the desk takes a free port if another program has its usual
    one."""
    workers: Positive = 4
    """The most flows that the desk runs at once, besides deposits. Each takes a process, started on first use."""
    idle_minutes: Annotated[float, Field(gt=0)] = 60
    """A session ends after this time without use."""
    session_hours: Annotated[float, Field(gt=0)] = 12
    """A session ends after this time in all, and when its password is changed."""
    passwords: bool = True
    """Whether the desk takes passwords. Turning it off needs an issuer, and ends the sessions that began with a
    password, so connect an admin first. Tokens and commands still work, also while the provider is down."""
    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    """The sign-on's provider, as it names itself. It must start with `https://`, unless it is on loopback. See
    docs/operators/sign-on.md."""
    oidc_client_id: str | None = None
    """From the provider. It is set together with the issuer."""
    oidc_client_secret: SecretStr | None = None
    """From the provider."""
    oidc_groups_claim: str = "groups"
    """The claim with the groups, in the ID token or else in the user info. Dots lead into objects, as in
    `realm_access.roles`."""
    oidc_scope: str = "openid profile email"
    """Add to it if the provider sends groups only for another scope."""
    oidc_groups_days: Positive = 30
    """How long a person's groups count after they have signed on."""
    oidc_all_as_readers: bool = False
    """Whether everyone who signs on gets an account, as a reader."""

    @model_validator(mode="after")
    def _has_a_way_in(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_client_id):
            raise ValueError("sign-on needs both oidc_issuer and oidc_client_id")
        if not (self.passwords or self.oidc_issuer):
            raise ValueError("without passwords, nobody could sign in. Set oidc_issuer first")
        return self


class PublicSettings(Section):
    url: Site | None = None
    """Turns the public site on. It is where people reach it, without a path."""
    name: str = "Digital archive"
    """The institution's name."""
    logo: Path | None = None
    """A picture's path."""
    email: Annotated[str, Field(pattern=r"^\S+@(\S+\.)+\S+$")] | None = None
    """Whom to write to. OAI-PMH needs it."""
    requests_per_minute: Positive = 3000
    """From one address, or one IPv6 network. A tile or a thumbnail counts as one, and anything else as ten. Above it,
    the answer is 429."""


class AccessSettings(Section):
    default_audience: Literal["staff", "readers"] = "staff"
    """Whom an asset is for if neither it nor a collection above it says. It applies at once, also to what is stored."""


class DeletionSettings(Section):
    second_person: bool = True
    """Whether a deletion must be approved, and a legal hold lifted, by someone else, and whether the one who has lifted
    a hold is kept from deleting. Turn it off only in an archive of one person."""


class NotifySettings(Section):
    urls: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_as_urls)] = ()
    """Who gets notices, as Apprise's URLs. See docs/operators/monitoring.md#notices."""
    gather_minutes: Seconds = 10
    """News is gathered into one message for each recipient, at most this often."""
    due_days: Positive = 30
    """How far notices and the desk look ahead for dates that end."""
    audit_days: Positive = 3
    """After this many days without an audit, a notice says so."""
    late_hours: Seconds = 24
    """How far a late location may lag before there is a notice."""


class HistorySettings(Section):
    keep_days: Seconds = 30
    """How long flow runs stay in Prefect, ended jobs in the catalogue, and receipts and lists of problems in
    `reports/`. The runs of held SIPs stay."""


class ArchivematicaSettings(Section):
    url: str | None = None
    """The Storage Service to import. Without this and the key, the three `enduro.storage_service_*` settings are
    used."""
    user: str | None = None
    """A user there. The import only reads, so the role Reader will do."""
    key: SecretStr | None = None
    """That user's API key."""
    tape_minutes: Seconds = 60
    """How long an import waits for AIPs on tape, once all others have had their turn."""
    retry_seconds: Annotated[float, Field(gt=0)] = 5
    """The first pause before another try. It doubles, up to 10 minutes."""
    block: str | None = None
    """A saved Prefect block, whose values override this section."""


class EnduroSettings(Section):
    address: str = "127.0.0.1:7233"
    """Temporal's address."""
    namespace: str = "default"
    """Enduro's namespace there."""
    task_queue: str = "gumleaf"
    """The `taskQueue` in Enduro's configuration."""
    shared_path: Path | None = None
    """Enduro's `sharedPath`, as this worker sees it."""
    preprocessing_workflow: str = "gumleaf-preprocessing"
    """The `workflowName` for preprocessing."""
    poststorage_workflow: str = "gumleaf-poststorage"
    """That for poststorage."""
    postbatch_workflow: str = "gumleaf-postbatch"
    """That for postbatch."""
    receipts_path: Path | None = None
    """A folder for the receipts of batches, which no deletion reaches. Without it, the home's `reports/`."""
    workers: Positive = 2
    """Packages at a time."""
    heartbeat_seconds: Annotated[float, Field(gt=0)] = 60
    """After this silence Temporal takes the worker for dead and starts the work again, five times in all."""
    tls: bool = False
    """TLS to Temporal. It is also on with an API key, or with any of the next four."""
    tls_ca: Path | None = None
    """A PEM file with the authority to trust."""
    tls_cert: Path | None = None
    """A PEM file with the client's certificate."""
    tls_key: Path | None = None
    """A PEM file with its key."""
    tls_server_name: str | None = None
    """The name to expect."""
    api_key: SecretStr | None = None
    """For Temporal."""
    api_url: str | None = None
    """Enduro's API, from which AIPs are downloaded with a3m."""
    oidc_token_url: str | None = None
    """Where to get a token for it. Leave the `oidc` keys out if it has no authentication."""
    oidc_client_id: str | None = None
    """The client, which needs the scopes `storage:aips:read` and `storage:aips:download`."""
    oidc_client_secret: SecretStr | None = None
    """The client's secret."""
    oidc_scope: str | None = None
    """The scope to ask for."""
    oidc_audience: str | None = None
    """The audience to ask for."""
    storage_service_url: str | None = None
    """With Archivematica, its Storage Service, in place of `enduro.api_url`."""
    storage_service_user: str | None = None
    """A user there."""
    storage_service_key: SecretStr | None = None
    """That user's API key."""
    download_attempts: Positive = 12
    """How often a broken download, an expired ticket or a 202 ("on tape") is tried. The defaults last about an hour."""
    download_retry_seconds: Seconds = 5
    """The first pause between those tries. It doubles, up to 10 minutes."""
    block: str | None = None
    """A saved Prefect block, whose values override this section."""


class Settings(Trimmed, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GUMLEAF_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    storage: StorageSettings = StorageSettings()
    catalogue: CatalogueSettings = CatalogueSettings()
    clamav: ClamavSettings = ClamavSettings()
    formats: FormatSettings = FormatSettings()
    validation: ValidationSettings = ValidationSettings()
    parsers: ParserSettings = ParserSettings()
    examine: ExamineSettings = ExamineSettings()
    metadata: MetadataSettings = MetadataSettings()
    limits: Limits = Limits()
    containers: ContainerSettings = ContainerSettings()
    callback_url: Url | None = None
    """Where results are POSTed. It is never taken from a SIP. See docs/operators/monitoring.md#callbacks-and-events."""
    callback: CallbackSettings = CallbackSettings()
    downloads: DownloadSettings = DownloadSettings()
    inbox: InboxSettings = InboxSettings()
    audit: AuditSettings = AuditSettings()
    desk: DeskSettings = DeskSettings()
    public: PublicSettings = PublicSettings()
    access: AccessSettings = AccessSettings()
    deletion: DeletionSettings = DeletionSettings()
    notify: NotifySettings = NotifySettings()
    history: HistorySettings = HistorySettings()
    keep_warm_seconds: Seconds = 300
    """How long idle processes wait for more work: a command's standby, and a service's parsers and warm processes.
    With 0, a command leaves no process behind."""
    enduro: EnduroSettings = EnduroSettings()
    archivematica: ArchivematicaSettings = ArchivematicaSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings  # The file's values arrive as arguments; variables win over them.

    @property
    def names_blocks(self) -> bool:
        sections = self.catalogue, self.clamav, self.callback, self.enduro, self.archivematica
        return any(section.block for section in sections) or any(map(is_block_name, self.storage.locations))


def is_block_name(location: str | S3Location) -> bool:
    """`offsite` and `gumleaf-s3-storage/offsite` name blocks; any other text with a slash is a folder or URL."""
    return isinstance(location, str) and bool(re.fullmatch(r"(gumleaf-(local|s3)-storage/)?[a-z0-9-]+", location))


def keys() -> list[str]:
    """Every setting, as `section.key`."""
    found = []
    for name, field in Settings.model_fields.items():
        section = field.default
        found += [f"{name}.{key}" for key in type(section).model_fields] if isinstance(section, Section) else [name]
    return found


def load(home: Home) -> Settings:
    """Read afresh for every run, but parsed only when the file or a variable has changed."""
    return _parsed(home.settings_file, _text(home.settings_file), _variables())


def fingerprint(home: Home) -> str:
    """Of the home, and of the variables that decide what work does. Processes with the same one do a job alike."""
    deciding = sorted((name.upper(), value) for name, value in _variables() if not _OF_ONE_MACHINE.match(name.upper()))
    return hashlib.sha256(json.dumps([home.identity(), deciding]).encode()).hexdigest()


def _variables() -> tuple[tuple[str, str], ...]:
    return tuple((name, os.environ[name]) for name in os.environ if name.upper().startswith("GUMLEAF_"))


@lru_cache(maxsize=8)
def _parsed(path: Path, text: str, _variables: tuple[tuple[str, str], ...]) -> Settings:
    problems = [_no_such(name, name[8:].lower().replace("__", ".")) for name in os.environ if _is_misspelt(name)]
    try:
        settings = Settings(**_values(path, text))
    except ValidationError as error:
        for detail in error.errors():
            key = ".".join(str(part) for part in detail["loc"][:2])
            extra = detail["type"] == "extra_forbidden"
            problems.append(_no_such(key, key) if extra else _invalid(key, _sentence(detail["msg"])))
    except SettingsError as error:
        problems.append(_invalid("", f"{error}. Set one key at a time, as in GUMLEAF_CLAMAV__ENABLED."))
    if problems:
        raise SystemFault(dict.fromkeys(problems))
    return settings


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise fault(Code.SETTINGS_INVALID, "The file's encoding is not UTF-8. Save it as UTF-8.", str(path)) from None


def _values(path: Path, text: str) -> dict[str, Any]:
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise fault(Code.SETTINGS_INVALID, f"This is not valid TOML: {error}.", str(path)) from None
    if unknown := [key for key in values if key not in Settings.model_fields]:
        raise SystemFault(_no_such(key, key) for key in unknown)
    return values


def _is_misspelt(variable: str) -> bool:
    is_no_setting = variable in ("GUMLEAF_HOME", "GUMLEAF_TOKEN") or variable.startswith("GUMLEAF_TEST_")
    ours = variable.startswith("GUMLEAF_") and not is_no_setting
    return ours and variable[8:].lower().split("__")[0] not in Settings.model_fields


def _no_such(written: str, key: str) -> Problem:
    close = difflib.get_close_matches(key.lower(), [*keys(), *Settings.model_fields], n=1)
    return _invalid(written, "There is no such setting." + (f" Did you mean {close[0]}?" if close else ""))


def _sentence(message: str) -> str:
    return message.removeprefix("Value error, ") + ("" if message.endswith("?") else ".")


def _invalid(key: str, message: str) -> Problem:
    return Problem(Code.SETTINGS_INVALID, key, message)
