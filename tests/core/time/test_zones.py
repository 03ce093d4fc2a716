import pytest

from wakeful.core.errors import UserError
from wakeful.core.time.zones import ZoneName, zone_named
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
