from gumleaf.base.home import Home
from gumleaf.base.settings import EnduroSettings
from gumleaf.enduro.worker import tls


def test_an_api_key_implies_tls_and_certificates_are_read_from_the_home(tmp_path):
    home = Home.at(tmp_path)
    assert [tls(EnduroSettings(**given), home) for given in ({}, {"api_key": "k"}, {"api_key": "k", "tls": False})] == [
        False,
        True,
        False,
    ]
    (tmp_path / "ca.pem").write_bytes(b"certificate")
    made = tls(EnduroSettings(tls_ca="ca.pem", tls_server_name="temporal"), home)
    assert (made.server_root_ca_cert, made.domain, made.client_cert) == (b"certificate", "temporal", None)
