"""Settings, from `gumleaf.toml` in the archive's home and from `GUMLEAF_*` variables."""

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
    "|ARCHIVEMATICA__KEY)"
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
    later: Annotated[tuple[str | S3Location, ...], NoDecode, Listed] = ()
    cold: Annotated[tuple[str | S3Location, ...], NoDecode, Listed] = ()
    cold_class: Literal["GLACIER", "DEEP_ARCHIVE"] = "GLACIER"
    cold_min_size: Size = ByteSize(10**6)
    recall_tier: Literal["Standard", "Bulk"] = "Standard"
    recall_days: Annotated[int, Field(ge=2)] = 7
    parity: bool = True


class CatalogueSettings(Section):
    url: SecretStr | None = None
    block: str | None = None
    lock_timeout: Seconds = 3600
    silence_seconds: Annotated[int, Field(ge=6, le=3600)] = 60


class ClamavSettings(Section):
    enabled: Annotated[Literal["auto", "true", "false"], BeforeValidator(_lower)] = "auto"
    socket: str | None = None
    continue_on_error: bool = False
    max_file_size: Size | None = None
    require_complete: bool = False
    timeout: Seconds = 300
    block: str | None = None


class FormatSettings(Section):
    allow: Patterns = ()
    deny: Patterns = ()
    review: Patterns = ()
    unknown: Annotated[Literal["allow", "warn", "review", "reject"], BeforeValidator(_lower)] = "warn"
    at_risk: Patterns = ()


class ValidationSettings(Section):
    enabled: bool = True
    damaged: Annotated[Literal["warn", "review", "reject"], BeforeValidator(_lower)] = "warn"
    encrypted: Annotated[Literal["allow", "warn", "review", "reject"], BeforeValidator(_lower)] = "warn"


class ParserSettings(Section):
    max_seconds: Annotated[float, Field(ge=0.001, le=10**6)] = 60
    max_memory: Annotated[Size, Field(ge=100_000_000)] = ByteSize(4 * 10**9)


class ExamineSettings(Section):
    index_text: bool = True
    max_depth: Annotated[int, Field(ge=1, le=50)] = 10
    max_expansion: Positive = 100
    terms: dict[Annotated[str, Field(pattern=r"^\w[\w -]{0,39}$")], Annotated[tuple[str, ...], NoDecode, Listed]] = {}
    max_seconds: Seconds = 3600
    max_bytes: Size | None = None


class MetadataSettings(Section):
    schemas: Annotated[tuple[Path, ...], NoDecode, Listed] = ()


class Limits(Section):
    max_bytes: Size = ByteSize(4 * 10**12)
    max_files: Positive = 1_500_000
    max_depth: Annotated[int, Field(gt=0, le=700)] = 256
    max_mets_size: Size = ByteSize(10**9)


class ContainerSettings(Section):
    zip_code_page: Annotated[str, AfterValidator(_code_page)] = "cp437"


class CallbackSettings(Section):
    secret: SecretStr | None = None
    timeout: Seconds = 10
    give_up_days: Seconds = 14
    block: str | None = None


class DownloadSettings(Section):
    base_url: str | None = None
    keep_hours: Seconds = 168
    max_previews: Annotated[Size, Field(ge=1_000_000)] = ByteSize(10**10)


class InboxSettings(Section):
    workers: Positive = 2
    settle_seconds: Seconds = 10
    retry_seconds: Seconds = 30


class AuditSettings(Section):
    repair: bool = True
    max_seconds: Seconds = 3600
    max_bytes: Size | None = None
    within_days: Positive = 90
    cold_bytes_per_month: Size = ByteSize(10**10)


class DeskSettings(Section):
    url: Site | None = None
    workers: Positive = 4
    idle_minutes: Annotated[float, Field(gt=0)] = 60
    session_hours: Annotated[float, Field(gt=0)] = 12
    passwords: bool = True
    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_groups_claim: str = "groups"
    oidc_scope: str = "openid profile email"
    oidc_groups_days: Positive = 30
    oidc_all_as_readers: bool = False

    @model_validator(mode="after")
    def _has_a_way_in(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_client_id):
            raise ValueError("sign-on needs both oidc_issuer and oidc_client_id")
        if not (self.passwords or self.oidc_issuer):
            raise ValueError("without passwords, nobody could sign in. Set oidc_issuer first")
        return self


class PublicSettings(Section):
    url: Site | None = None
    name: str = "Digital archive"
    logo: Path | None = None
    email: Annotated[str, Field(pattern=r"^\S+@(\S+\.)+\S+$")] | None = None
    requests_per_minute: Positive = 3000


class AccessSettings(Section):
    default_audience: Literal["staff", "readers"] = "staff"


class DeletionSettings(Section):
    second_person: bool = True


class NotifySettings(Section):
    urls: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_as_urls)] = ()
    gather_minutes: Seconds = 10
    due_days: Positive = 30
    audit_days: Positive = 3
    late_hours: Seconds = 24


class HistorySettings(Section):
    keep_days: Seconds = 30


class ArchivematicaSettings(Section):
    url: str | None = None
    user: str | None = None
    key: SecretStr | None = None
    tape_minutes: Seconds = 60
    retry_seconds: Annotated[float, Field(gt=0)] = 5
    block: str | None = None


class EnduroSettings(Section):
    address: str = "127.0.0.1:7233"
    namespace: str = "default"
    task_queue: str = "gumleaf"
    shared_path: Path | None = None
    preprocessing_workflow: str = "gumleaf-preprocessing"
    poststorage_workflow: str = "gumleaf-poststorage"
    postbatch_workflow: str = "gumleaf-postbatch"
    receipts_path: Path | None = None
    workers: Positive = 2
    heartbeat_seconds: Annotated[float, Field(gt=0)] = 60
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_server_name: str | None = None
    api_key: SecretStr | None = None
    api_url: str | None = None
    oidc_token_url: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_scope: str | None = None
    oidc_audience: str | None = None
    storage_service_url: str | None = None
    storage_service_user: str | None = None
    storage_service_key: SecretStr | None = None
    download_attempts: Positive = 12
    download_retry_seconds: Seconds = 5
    block: str | None = None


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
