"""Lists and tables as people type or paste them into a box. Values stay text: the model converts them."""

import re

_MINUS = str.maketrans("−–", "--")


def number_text(text: str) -> str:
    """With the minus signs that a paper or a spreadsheet has."""
    return text.strip().translate(_MINUS)


def split_numbers(text: str) -> list[str]:
    text = number_text(text).strip("[]()").strip(" ,;\t\r\n")
    words = [word for word in re.split(r"[\s,;]+", text) if word]
    has_tight_comma = re.search(r"\d,\d", text)
    if has_tight_comma and (re.search(r"[\s;]", text) or any(re.match(r"0\d", word) for word in words)):
        raise ValueError(
            "A comma between digits could be a decimal point or part of a thousand here. "
            "Write 1000.5, and part the numbers with spaces"
        )
    return words


def split_texts(text: str, has_spaces: bool) -> list[str]:
    """Texts that may hold spaces and commas take a line each."""
    parts = text.splitlines() if has_spaces else re.split(r"[\s,;]+", text)
    return [part.strip() for part in parts if part.strip()]


def split_table(text: str, has_texts: bool) -> dict[str, str]:
    """Lines of `NAME = value`. Numbers may be followed by a comma and a `!` comment, as in a namelist."""
    table: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not has_texts:
            line = number_text(line.partition("!")[0]).rstrip(", \t")
        if not line.strip():
            continue
        name, equals, value = (part.strip() for part in line.partition("="))
        if not (name and equals) or ("=" in value and not has_texts):
            raise ValueError(f"Line {number} should be one NAME = value")
        if name in table:
            raise ValueError(f"{name} is given twice")
        table[name] = value
    return table
