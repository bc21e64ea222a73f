from tests.web.desks import desk

__all__ = ["desk"]
