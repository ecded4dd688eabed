"""The examples of a property test do not depend on which modules hold which literals."""

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

LITERAL = 1234.5678


def draw_examples():
    examples = []

    @settings(settings.get_profile("seeded"), max_examples=300)
    @given(st.floats(1234, 1235))
    def record(x):
        examples.append(x)

    providers.CONSTANTS_CACHE.cache.clear()
    record()
    providers.CONSTANTS_CACHE.cache.clear()
    return examples


def test_imported_literals_do_not_change_the_examples(monkeypatch):
    expected = draw_examples()
    constants = Constants(floats={LITERAL})
    monkeypatch.setattr(providers, "_get_imported_constants", lambda modules: constants)
    assert draw_examples() == expected
    # Drawn where conftest.py empties the pool, the literal does show. So that is the right hook.
    monkeypatch.setattr(providers.HypothesisProvider, "_local_constants", constants)
    assert LITERAL in draw_examples()
