"""Prints the tables of compiler/support/unicode.cpp, from the Unicode database of the Python that runs it."""

import itertools
import sys
import unicodedata
from collections.abc import Iterable

Row = tuple[int, ...]


def in_name(character: str) -> bool:
    return ("a" + character).isidentifier()


def traits(character: str) -> Row:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        columns = 0
    else:
        columns = 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
    return int(in_name(character)), columns, unicodedata.combining(character)


def runs(characters: Iterable[str]) -> Iterable[Row]:
    for shared, run in itertools.groupby(characters, traits):
        yield ord(next(run)), *shared


def decompositions(characters: Iterable[str]) -> Iterable[Row]:
    for character in filter(unicodedata.decomposition, characters):
        for part in unicodedata.normalize("NFKD", character):
            yield ord(character), ord(part)


def compositions(characters: Iterable[str]) -> Iterable[Row]:
    for character in characters:
        parts = unicodedata.normalize("NFD", character)
        if parts != character and unicodedata.is_normalized("NFC", character):
            yield ord(unicodedata.normalize("NFC", parts[:-1])), ord(parts[-1]), ord(character)


def print_table(row_type: str, rows: Iterable[Row]) -> None:
    print(f"constexpr {row_type} k{row_type}s[] = {{")
    print("".join(f"{{{', '.join(map(str, row))}}},\n" for row in rows), end="};\n")


if __name__ == "__main__":
    # A character that is not assigned takes the traits of the one before it, so newer letters mostly serve.
    assigned = [each for each in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(each) != "Cn"]
    letters = list(filter(in_name, assigned))
    print_table("Run", runs(assigned))
    print_table("Decomposition", decompositions(letters))
    print_table("Composition", sorted(compositions(letters)))
