"""Changes one key in a TOML text that a person also edits."""

import re
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError


def with_value(text: str, key: str, value: object) -> str:
    """The key's commented-out line is used if there is one, so that it is not there twice."""
    *tables, name = key.split(".")
    if not _sets(text, tables, name):
        marks = re.finditer(rf"^#(?={re.escape(name)} =)", text, re.MULTILINE)
        uncommented = (text[: mark.start()] + text[mark.end() :] for mark in marks)
        text = next((one for one in uncommented if _sets(one, tables, name)), text)
    document = tomlkit.parse(text)
    _table(document, tables)[name] = value
    return tomlkit.dumps(document)


def _sets(text: str, tables: list[str], name: str) -> bool:
    try:
        return name in _table(tomlkit.parse(text), tables)
    except TOMLKitError:
        return False


def _table(document: Any, tables: list[str]) -> Any:
    for name in tables:
        document = document.setdefault(name, tomlkit.table())
    return document
