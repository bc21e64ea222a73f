import codecs

import pytest

from gumleaf import SystemFault
from gumleaf.base import settings
from gumleaf.base.home import Home

TEXT = """callback_url = "https://example.org/x"

[storage]
locations = ["/mnt/Bücher"]
[clamav]
enabled = true
max_file_size = "30 MB"
"""


@pytest.fixture
def load(tmp_path):
    def loaded(data):
        (tmp_path / "gumleaf.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
        return settings.load(Home.at(tmp_path))

    return loaded


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" = ", "\t=   ").replace("\n", "  \n  ").strip(),
        TEXT.replace("true", '" True"').replace("30 MB", "30mb"),
        TEXT.replace('["/mnt/Bücher"]', '"/mnt/Bücher"'),
    ],
)
def test_the_file_gives_the_same_result_however_it_was_saved(load, saved):
    assert load(saved) == load(TEXT)
    assert load(saved).clamav.max_file_size == 30_000_000


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (TEXT.encode("utf-16"), "not UTF-8"),
        (TEXT.encode("latin-1"), "not UTF-8"),
        (TEXT.replace('"30 MB"', "“30 MB”"), "line 7"),
        (TEXT.replace("[clamav]", "[ClamAV]"), "Did you mean clamav"),
        (TEXT.replace("enabled", "Enabled"), "Did you mean clamav.enabled"),
        (TEXT + "callback_url = 'https://example.org'", "Did you mean callback_url"),
        (TEXT.replace("true", "'sometimes'"), "clamav.enabled: Input should be"),
        (TEXT.replace("30 MB", "1,5 GB"), "write a size as"),
        (TEXT.replace("https://", ""), "must start with http"),
        (TEXT + "[formats]\ndeny = ['pdf']", "neither a PRONOM id"),
        (TEXT + "[formats]\ndeny = ['fmt/99999']", "formats.deny: .*matches no format"),
        (TEXT + "[formats]\nreview = ['vidoe/*']", r"matches no format.*Did you mean video/\*"),
        (TEXT + "[formats]\nallow = ['application/pfd']", "matches no format.*Did you mean application/pdf"),
        (TEXT.replace("/mnt/Bücher", " \\n"), "storage.locations: .*is empty"),
        (TEXT + "[enduro]\nshared_path = ''", "enduro.shared_path: .*is empty"),
        (TEXT + "[metadata]\nschemas = [' ']", "metadata.schemas: .*is empty"),
    ],
)
def test_what_cannot_be_understood_is_named(load, saved, words):
    with pytest.raises(SystemFault, match=words):
        load(saved)


def test_variables_win_over_the_file_and_may_not_be_misspelt(load, monkeypatch):
    monkeypatch.setenv("GUMLEAF_CLAMAV__ENABLED", "false")
    monkeypatch.setenv("GUMLEAF_FORMATS__DENY", "fmt/1, image/*")
    monkeypatch.setenv("GUMLEAF_STORAGE__LOCATIONS", '["/a", "/b"]')
    loaded = load(TEXT)
    assert (loaded.clamav.enabled, loaded.clamav.max_file_size) == ("false", 30_000_000)
    assert (loaded.formats.deny, loaded.storage.locations) == (("fmt/1", "image/*"), ("/a", "/b"))
    for name in ("GUMLEAF_CLAMAV_ENABLED", "GUMLEAF_CLAMAV__ENABLE"):
        with monkeypatch.context() as patch, pytest.raises(SystemFault, match=r"Did you mean clamav\.enabled"):
            patch.setenv(name, "true")
            load(TEXT)


def test_no_error_repeats_a_secret(load):
    with pytest.raises(SystemFault) as raised:
        load('callback_url = "ftp://hunter2"\n[catalogue]\nuri = "hunter2"')
    assert len(raised.value.problems) == 2 and "hunter2" not in repr(raised.value.problems)


def test_space_around_paths_urls_and_keys_is_dropped(load, monkeypatch):
    text = """
        callback_url = "<https://example.org/x>"
        storage.locations = ["</mnt/a b>", "<offsite>", {url = "<s3://b/p>", region = "<r>", access_key_id = "<k>"}]
        catalogue.url = "<sqlite:///a.db>"
        clamav = {socket = "</run/clamd>", block = "<main>"}
        metadata.schemas = ["<a.xsd>"]
        downloads.base_url = "<https://example.org/d>"
        enduro = {address = "<host:1>", shared_path = "</shared>", tls_ca = "<ca.pem>", api_key = "<key>"}
    """
    plain = load(text.replace("<", "").replace(">", ""))
    assert load(text.replace("<", " ").replace(">", " \\r\\n")) == plain
    monkeypatch.setenv("GUMLEAF_ENDURO__SHARED_PATH", "/shared\n")
    assert load(text.replace("<", "").replace(">", "")) == plain
