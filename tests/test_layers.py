import re

from tests.support.servers import ROOT

OUTER = {"api.py", "__init__.py", "__main__.py", "cli", "service", "enduro", "flows", "blocks"}


def test_the_archives_own_code_imports_neither_prefect_nor_temporal_nor_the_layers_above():
    source = ROOT / "src/gumleaf"
    own = [path for path in source.rglob("*.py") if path.relative_to(source).parts[0] not in OUTER]
    above = re.compile(
        r"^\s*(from|import) (prefect|temporalio|gumleaf\.(flows|blocks|cli|service|enduro|api))\b", re.MULTILINE
    )
    assert len(own) > 50 and [path for path in own if above.search(path.read_text())] == []
