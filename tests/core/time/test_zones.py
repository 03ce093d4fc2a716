import pytest

from wakeful.core.errors import UserError
from wakeful.core.time.places import AMBIGUOUS_PLACES, PLACES
from wakeful.core.time.zones import ZoneName, find_zone, zone_named
from wakeful.core.validation import StrictModel


class Settings(StrictModel):
    timezone: ZoneName


def test_a_zone_name_is_stored_in_its_proper_case():
    assert Settings.parse({"timezone": "america/NEW_york"}).timezone == "America/New_York"


@pytest.mark.parametrize(
    ("name", "nearest"), [("Europe/Roma", "Europe/Rome"), ("Mumbai", "Asia/Kolkata")]
)
def test_a_wrong_name_is_refused_with_the_nearest(name, nearest):
    with pytest.raises(UserError, match=f"timezone: .*Did you mean '{nearest}'"):
        Settings.parse({"timezone": name})


@pytest.mark.parametrize("name", ["", "Europe", "../UTC", "localtime", "zone.tab", "x" * 100_000])
def test_what_is_no_zone_is_refused_briefly(name):
    with pytest.raises(UserError, match="Unknown time zone") as refusal:
        zone_named(name)
    assert len(str(refusal.value)) < 200


@pytest.mark.parametrize(
    ("typed", "zone"),
    [
        ("rome", "Europe/Rome"),
        (" New York ", "America/New_York"),
        ("america/los angeles", "America/Los_Angeles"),
        ("São Paulo", "America/Sao_Paulo"),
        ("Mumbai", "Asia/Kolkata"),
        ("San Francisco", "America/Los_Angeles"),
        ("Istanbul", "Europe/Istanbul"),
        ("Japan", "Asia/Tokyo"),
        ("utc", "UTC"),
        # The IANA zone called EST has no summer time, unlike the people who say it.
        ("EST", "America/New_York"),
    ],
)
def test_people_can_name_a_place(typed, zone):
    assert find_zone(typed).key == zone


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("IST", "Asia/Kolkata or Europe/Dublin"),
        ("Londn", "Did you mean Europe/London"),
        ("GMT+2", "Name a big city"),
        ("United States", "Name a big city"),
    ],
)
def test_an_unclear_place_is_asked_about(typed, answer):
    with pytest.raises(UserError, match=answer):
        find_zone(typed)


def test_every_listed_place_has_a_real_zone():
    names = {*PLACES.values(), *(name for names in AMBIGUOUS_PLACES.values() for name in names)}
    assert {zone_named(name).key for name in names} == names


def test_a_city_may_come_in_a_sentence_or_with_its_country():
    assert find_zone("I'm in Los Angeles").key == "America/Los_Angeles"
    assert find_zone("Rome, Italy").key == "Europe/Rome"
    with pytest.raises(UserError, match="Did you mean Europe/Paris"):
        find_zone("Paris, Texas")
