"""The templates of the pages that are written as files."""

import jinja2


def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("gumleaf.reporting", "")
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    ).get_template(name)
