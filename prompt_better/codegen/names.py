"""Any name as a legal identifier that nothing else in its scope has."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from itertools import groupby


def pascal_case(name: str) -> str:
    """`app version` and `app_version` give `AppVersion`. The result may be empty."""
    runs = groupby(name, lambda each: each != "_" and f"a{each}".isidentifier())
    words = ["".join(run) for is_word, run in runs if is_word]
    return "".join(word[0].upper() + word[1:] for word in words)


def same_text(name: str) -> str:
    """What two names have in common if a reader, or a language, cannot tell them apart."""
    return unicodedata.normalize("NFC", name)


class Scope:
    """Hands out identifiers. A name that is already one is kept."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(map(same_text, reserved))

    def reserve(self, names: Iterable[str]) -> None:
        self._taken.update(map(same_text, names))

    def type_name(self, name: str) -> str:
        """A type for a prompt. `Prompt` makes room where the name alone will not do."""
        wanted = name if name.isidentifier() else pascal_case(name)
        if not wanted.isidentifier():
            wanted = f"Prompt{wanted}"
        return self.claim(f"{wanted}Prompt" if same_text(wanted) in self._taken else wanted)

    def member_names(self, names: list[str]) -> list[str]:
        """Those that need no change choose first, so that `a b` cannot displace `aB`."""
        given = {}
        for name in sorted(names, key=lambda name: not name.isidentifier()):
            given[name] = self.claim(name if name.isidentifier() else _camel_case(name))
        return [given[name] for name in names]

    def claim(self, wanted: str) -> str:
        name, number = wanted, 1
        while same_text(name) in self._taken:
            number += 1
            name = f"{wanted}{number}"
        self.reserve([name])
        return name


def _camel_case(name: str) -> str:
    words = pascal_case(name.lower() if name.isupper() else name)
    camel = words[:1].lower() + words[1:]
    return camel if camel.isidentifier() else f"value{words}"
