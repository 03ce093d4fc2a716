"""Big cities and abbreviations that people give for their time zone, but that name none."""

import re
import unicodedata

_PLACES_BY_ZONE = {
    "Africa/Casablanca": "rabat, marrakesh",
    "Africa/Johannesburg": "cape town, durban, pretoria",
    "Africa/Lagos": "abuja",
    "America/Bogota": "medellin",
    "America/Chicago": "austin, dallas, houston, minneapolis, nashville, new orleans, "
    "san antonio, st louis, kansas city, us central",
    "America/Denver": "salt lake city, albuquerque, mst, mdt, mountain",
    "America/Edmonton": "calgary",
    "America/Los_Angeles": "san francisco, sf, la, san diego, seattle, las vegas, sacramento, "
    "california, pst, pdt, pacific",
    "America/Mexico_City": "guadalajara",
    "America/New_York": "nyc, new york city, boston, washington dc, dc, philadelphia, miami, "
    "atlanta, pittsburgh, orlando, est, edt, eastern",
    "America/Sao_Paulo": "rio, rio de janeiro, brasilia, belo horizonte",
    "America/Toronto": "ottawa, montreal, quebec",
    "Asia/Dubai": "abu dhabi, uae",
    "Asia/Ho_Chi_Minh": "hanoi, ho chi minh city, saigon",
    "Asia/Jerusalem": "tel aviv, haifa",
    "Asia/Karachi": "lahore, islamabad",
    "Asia/Kolkata": "mumbai, bombay, delhi, new delhi, bangalore, bengaluru, chennai, hyderabad, "
    "pune, ahmedabad, calcutta",
    "Asia/Qatar": "doha",
    "Asia/Riyadh": "jeddah, mecca",
    "Asia/Seoul": "busan, south korea, kst",
    "Asia/Shanghai": "beijing, shenzhen, guangzhou, chengdu, hangzhou, wuhan, china",
    "Asia/Tokyo": "osaka, kyoto, yokohama, jst",
    "Europe/Amsterdam": "rotterdam, the hague, utrecht",
    "Europe/Berlin": "munich, hamburg, frankfurt, cologne, stuttgart, germany",
    "Europe/Istanbul": "ankara, izmir",
    "Europe/Kyiv": "kiev, kharkiv, lviv, odesa",
    "Europe/Lisbon": "porto",
    "Europe/London": "manchester, edinburgh, glasgow, liverpool, leeds, bristol, uk, england",
    "Europe/Madrid": "barcelona, seville, valencia",
    "Europe/Moscow": "st petersburg, saint petersburg, msk",
    "Europe/Paris": "lyon, marseille, toulouse",
    "Europe/Rome": "milan, milano, roma, naples, turin, florence, venice, bologna",
    "Europe/Warsaw": "krakow, wroclaw",
    "Europe/Zurich": "geneva, bern, basel",
    "Pacific/Auckland": "wellington, christchurch, new zealand",
}

PLACES = {place: zone for zone, places in _PLACES_BY_ZONE.items() for place in places.split(", ")}

AMBIGUOUS_PLACES = {
    "ist": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "cst": ("America/Chicago", "Asia/Shanghai", "America/Havana"),
    "bst": ("Europe/London", "Asia/Dhaka"),
    "ast": ("America/Halifax", "Asia/Riyadh"),
    "birmingham": ("Europe/London", "America/Chicago"),
    "cordoba": ("America/Argentina/Cordoba", "Europe/Madrid"),
    "georgia": ("Asia/Tbilisi", "America/New_York"),
    "portland": ("America/Los_Angeles", "America/New_York"),
    "san jose": ("America/Los_Angeles", "America/Costa_Rica"),
    "washington": ("America/New_York", "America/Los_Angeles"),
}


def place_key(name: str) -> str:
    """A place's name without case, accents or punctuation: "São_Paulo" is "sao paulo"."""
    unaccented = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.lower()))
    return " ".join(re.findall(r"[^\W_]+", unaccented))
