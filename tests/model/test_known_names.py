"""The index of names finds just what comparing each name with each text finds."""

import random

from gumleaf.model.known_names import KnownNames
from gumleaf.model.names import naming_any


def test_it_agrees_with_the_plain_search():
    chance, pieces = random.Random(1), ["a", "B", "ß", "ss", "é", "e\u0301", "1", "_", ".", "-", " ", "(", "§"]

    def text(most):
        return "".join(chance.choices(pieces, k=chance.randint(1, most)))

    found = 0
    for _ in range(200):
        paths, texts = [f"box/{text(3)}{chance.choice(['', '/'])}" for _ in range(5)], {text(12) for _ in range(20)}
        naming = naming_any(texts, paths)
        assert set(filter(KnownNames(paths).are_in, texts)) == naming, paths
        found += len(naming)
    assert 100 < found < 3000
