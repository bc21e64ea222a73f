from tests.web.desks import desk  # noqa: F401
