"""The systemd units in `deployments/`."""

from configparser import ConfigParser

from tests.support.servers import ROOT


def service(name):
    unit = ConfigParser(interpolation=None)
    unit.read_string((ROOT / f"deployments/{name}.service").read_text())
    return unit["Service"]
