import pytest

from wakeful.core.errors import UserError
from wakeful.core.time.gazetteer import place_key
from wakeful.core.time.place_names import AMBIGUOUS_PLACES, PLACES
from wakeful.core.time.places import find_zone
from wakeful.core.time.zones import describe_zone, zone_label, zone_named

TYPED_BY_ZONE = {
    "Europe/Rome": ["rome", "Rome, Italy", "Sicily", "Italia"],
    "Europe/Berlin": [
        "Köln", "Koeln", "MÜNCHEN", "Bielefeld", "Frankfurt", "Deutschland", "Köln 🇩🇪", "☀️Ulm",
        "Kleindorf, Germany", "Berlin time",
    ],
    "Europe/Moscow": ["Москва", "Нижний Новгород", "Санкт-Петербург", "St. Petersburg"],
    "Europe/London": ["London", "Perth Scotland", "Cambridge, UK"],
    "Europe/Warsaw": ["Łódź", "Lodz"],
    "Europe/Istanbul": ["İstanbul", "Türkiye"],
    "Africa/Cairo": ["القاهرة"],
    "Asia/Tokyo": ["Japan", "大阪", "日本"],
    "Asia/Seoul": ["서울"],
    "Asia/Kolkata": ["Mumbai", "मुंबई", "UTC+5:30", "+0530", "gmt +5.5"],
    "Asia/Makassar": ["Bali", "Bali, Indonesia"],
    "America/Sao_Paulo": ["São Paulo"],
    "America/Toronto": ["London, Ontario"],
    "America/Chicago": ["Texas", "Paris, Texas", "Paris TX", "Lafayette, LA"],
    "America/Los_Angeles": ["america/los angeles", "I'm in Los Angeles", "Portland, OR"],
    # The IANA zone called EST has no summer time, unlike the people who say it.
    "America/New_York": [" New York ", "EST", "Eastern Standard Time", "Portland Maine"],
    "UTC": ["utc", "UTC+0"],
    "Etc/GMT-2": ["UTC+2", "GMT+2", "+02:00", "Etc/GMT-2"],
    "Etc/GMT+5": ["UTC−5", "gmt -5"],
    "Australia/Darwin": ["UTC+9:30"],
}  # fmt: skip


@pytest.mark.parametrize("zone", TYPED_BY_ZONE)
async def test_people_can_name_a_place(zone):
    found = {typed: (await find_zone(typed)).key for typed in TYPED_BY_ZONE[zone]}
    assert found == dict.fromkeys(found, zone)


@pytest.mark.parametrize(
    ("typed", "choices"),
    [
        ("IST", ["Asia/Kolkata", "Europe/Dublin"]),
        ("Birmingham", ["Europe/London", "America/Chicago"]),
        ("Newcastle", ["Europe/London", "Australia/Sydney"]),
        ("USA", ["America/New_York", "America/Los_Angeles"]),
        ("Россия", ["Europe/Moscow", "Asia/Yekaterinburg"]),
    ],
)
async def test_a_name_with_several_clocks_gets_a_question(typed, choices):
    with pytest.raises(UserError, match="Which one is yours") as question:
        await find_zone(typed)
    assert [zone for zone in choices if zone in str(question.value)] == choices


async def test_only_a_slip_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean Europe/Berlin"):
        await find_zone("Berlni")
    for typed in (
        "Narnia",
        "Africa",
        "UTC+15",
        "yes",
        "no",
        "hola",
        "",
        ",",
        "\ud800",
        "x " * 9999,
    ):
        with pytest.raises(UserError, match="Name a big city"):
            await find_zone(typed)


async def test_a_fixed_offset_is_shown_with_the_sign_that_was_typed():
    zone = await find_zone("UTC+2")
    assert describe_zone(zone).startswith("UTC+2 all year")
    assert zone_named(zone_label(zone.key)) is zone


def test_every_listed_place_can_be_typed_and_has_a_real_zone():
    zones = {*PLACES.values(), *(zone for zones in AMBIGUOUS_PLACES.values() for zone in zones)}
    assert {zone_named(zone).key for zone in zones} == zones
    assert [name for name in [*PLACES, *AMBIGUOUS_PLACES] if place_key(name) != name] == []
