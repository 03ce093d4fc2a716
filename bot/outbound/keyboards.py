"""Lays buttons out in rows that fit a phone."""

from collections.abc import Sequence

from telegram import InlineKeyboardButton, InlineKeyboardMarkup

from wakeful.scheduler.outbox.buttons import Button

_ROW_CHARS = 32
_ROW_BUTTONS = 3
_LIST_ITEMS = ("job:", "remove:")


def keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    rows: list[list[Button]] = []
    for button in buttons:
        if rows and _fits([*rows[-1], button]):
            rows[-1].append(button)
        else:
            rows.append([button])
    keys = [
        [InlineKeyboardButton(label, callback_data=data) for label, data in row] for row in rows
    ]
    return InlineKeyboardMarkup(keys) if keys else None


def buttons_of(markup: InlineKeyboardMarkup | None) -> list[Button]:
    rows = markup.inline_keyboard if markup else ()
    return [Button(key.text, str(key.callback_data)) for row in rows for key in row]


def _fits(row: list[Button]) -> bool:
    return (
        len(row) <= _ROW_BUTTONS
        and sum(len(button.label) for button in row) <= _ROW_CHARS
        and not any(button.data.startswith(_LIST_ITEMS) for button in row)
    )
