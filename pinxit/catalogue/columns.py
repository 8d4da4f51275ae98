"""Which of a sheet's columns is which, under pinxit's name for it or a museum's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pinxit.catalogue.spelling import did_you_mean, is_slip, words
from pinxit.catalogue.vocabulary import vocabulary
from pinxit.errors import BadInput
from pinxit.wording.names import quoted

SET_ASIDE = "#"  # begins the name of a column that is not to be looked at
# Words that are no slips, though each is a letter from a column's name.
NO_SLIPS = {"user", "data", "word", "worth", "right", "lift", "rule", "unity"}


def _plain(name: str) -> str:
    return "" if name.startswith(SET_ASIDE) else "".join(words(name))


@dataclass(frozen=True)
class Columns:
    """One of the tables in columns.toml."""

    sheet: str
    required: tuple[str, ...]

    @cached_property
    def names(self) -> dict[str, list[str]]:
        table = vocabulary("columns")[self.sheet]
        return {column: [*map(_plain, [column, *others.split()])] for column, others in table.items()}

    def found_in(self, header: Sequence[str]) -> dict[str, int]:
        """The index of each column that a header has."""
        free = {_plain(name): index for index, name in reversed([*enumerate(header)])}
        found = {}
        for column, names in self.names.items():
            if name := next((name for name in names if name in free), None):
                found[column] = free.pop(name)
        return found

    def check(self, header: Sequence[str], sheet: str, place: str) -> tuple[list[int], list[str]]:
        """The unused columns' indices, and a problem for each likely typo. Raises `BadInput` if it is unusable."""
        found, plain = self.found_in(header), [*map(_plain, header)]
        unusable = [
            f"{place}: there are two columns {quoted(column)}. Keep one."
            for column in found
            if plain.count(_plain(column)) > 1
        ]
        unused: list[int] = []
        problems: list[str] = []
        missing = [column for column in self.names if column not in found]
        known = NO_SLIPS.union(*self.names.values())
        for index in (
            index
            for index in range(len(header))
            if index not in found.values() and not header[index].startswith(SET_ASIDE)
        ):
            meant = [column for column in missing if is_slip(plain[index], _plain(column))]
            if len(meant) != 1 or plain[index] in known:
                unused.append(index)
                continue
            missing.remove(meant[0])
            (unusable if meant[0] in self.required else problems).append(
                f"{place}: the column {quoted(header[index])} is not known. {did_you_mean(meant[0])} "
                f"If not, begin its name with {SET_ASIDE}."
            )
        unusable += [
            f"{sheet} has no column {quoted(column)}. Its header must name {', '.join(self.required)}."
            for column in self.required
            if column in missing
        ]
        if unusable:
            raise BadInput(*unusable)
        return unused, problems


WORKS = Columns("works", ("file", "artist"))
REGIONS = Columns("regions", ("file", "region"))
