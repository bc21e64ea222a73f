"""The page of the API's routes, from its OpenAPI description."""

from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI

from gumleaf.web.rest import ROUTERS
from tools.reference.markdown import codes, prose, table

_OPENING = """# Routes

These lie below `/api/v1` of [the HTTP API](../programmers/api.md). `GET /api/v1/openapi.json` has their types."""


def paragraphs() -> Iterator[str]:
    app = FastAPI()
    for router in ROUTERS:
        app.include_router(router)
    described = app.openapi()
    rows = (
        (
            f"`{method.upper()} {path.removeprefix('/api/v1')}`",
            prose(f"{route['summary'].capitalize()}. {route.get('description', '')}"),
            codes(one["name"] for one in route.get("parameters", ()) if one["in"] != "path"),
            codes(_body(route, described["components"]["schemas"])),
        )
        for path, methods in described["paths"].items()
        for method, route in methods.items()
    )
    yield _OPENING
    yield table(["Route", "What it does", "Query and headers", "JSON body"], rows)


def _body(route: dict[str, Any], schemas: dict[str, Any]) -> list[str]:
    schema = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    named = (
        one["$ref"].rpartition("/")[2]
        for one in (schema, *schema.get("anyOf", ()), *schema.get("allOf", ()))
        if "$ref" in one
    )
    return [key for name in named for key in schemas[name]["properties"]]
