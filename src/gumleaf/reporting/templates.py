"""The templates of the pages that are written as files."""

import jinja2


def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("gumleaf.reporting", "")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["said"] = str  # The desk shares a template, and leaves out advice for the command line.
    return environment.get_template(name)
