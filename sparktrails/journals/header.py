"""Match a file's column names with ours."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sparktrails.errors import InputError


@dataclass(frozen=True)
class Wanted:
    """The header that each of our names goes by, and the names that a file must have."""

    headers: Mapping[str, str]
    required: Collection[str]
    advice: str = ""

    def missing_from(self, header: Sequence[str]) -> list[str]:
        present = set(map(_plain, header))
        return [name for name in self.headers if name in self.required and _plain(self.headers[name]) not in present]

    def positions_in(self, header: Sequence[str]) -> dict[str, int]:
        if missing := self.missing_from(header):
            lacking = " or ".join(repr(self.headers[name]) for name in missing)
            found = ", ".join(name.strip()[:30] for name in header[:30])
            raise InputError(f"no column {lacking}; it has: {found}{self.advice}")
        positions = {}
        # A header that the user gave to one name does not also stand for an optional name that it resembles.
        taken = {_plain(self.headers[name]) for name in self.required}
        for name, wanted in self.headers.items():
            if name in self.required or _plain(wanted) not in taken:
                alike = [at for at, given in enumerate(header) if _plain(given) == _plain(wanted)]
                exact = [at for at in alike if header[at] == wanted] or alike
                if len(exact) > 1:
                    raise InputError(f"{len(exact)} columns are called {wanted!r}; rename all but one")
                if exact:
                    positions[name] = exact[0]
        return positions


def _plain(header: str) -> str:
    return re.sub(r"[\s_\-]+", " ", header.strip("#\ufeff")).strip().casefold()
