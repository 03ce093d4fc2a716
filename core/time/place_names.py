"""Names for a time zone that the gazetteer lacks, or that nearly everyone means in one way.

These are regions, islands, abbreviations, and big cities with a namesake. Each is written as
`place_key` gives it.
"""

_NAMES_BY_ZONE = {
    "Africa/Dar_es_Salaam": "zanzibar",
    "America/Argentina/Buenos_Aires": "caba",
    "America/Cancun": "quintana roo, cozumel",
    "America/Chicago": "austin, dallas, houston, san antonio, st louis, us central, central, "
    "ct, cdt",
    "America/Denver": "mst, mdt, mountain",
    "America/Edmonton": "alberta",
    "America/Halifax": "nova scotia, new brunswick, prince edward island, adt",
    "America/Anchorage": "alaska, akst, akdt",
    "America/Los_Angeles": "sacramento, san francisco, sf, la, san diego, las vegas, california, "
    "bay area, silicon valley, washington state, west coast, pst, pdt, pt, pacific",
    "America/Merida": "yucatan",
    "America/Mexico_City": "guadalajara, cdmx, jalisco",
    "America/New_York": "nyc, ny, new york city, boston, washington dc, washington d c, dc, "
    "philadelphia, miami, new england, long island, east coast, est, edt, et, eastern",
    "America/Regina": "saskatchewan",
    "America/Sao_Paulo": "rio, brasilia, minas gerais, rio grande do sul, brt",
    "America/St_Johns": "newfoundland",
    "America/Toronto": "ottawa, montreal, quebec, ontario",
    "America/Vancouver": "british columbia, bc, vancouver island",
    "America/Winnipeg": "manitoba",
    "Asia/Bangkok": "phuket, koh samui, koh phangan",
    "Asia/Dubai": "uae, emirates, оаэ",
    "Asia/Ho_Chi_Minh": "hanoi, ho chi minh city, saigon, phu quoc",
    "Asia/Jakarta": "java, jawa, sumatra, sumatera, wib",
    "Asia/Jerusalem": "tel aviv",
    "Asia/Kolkata": "mumbai, delhi, hyderabad, calcutta, goa, kerala, karnataka, tamil nadu, "
    "maharashtra, gujarat, rajasthan, telangana, uttar pradesh, west bengal",
    "Asia/Kuala_Lumpur": "penang, langkawi, sabah, sarawak",
    "Asia/Makassar": "bali, бали, lombok, sulawesi, ubud, canggu, wita",
    "Asia/Manila": "luzon, mindanao, palawan, cebu, siargao",
    "Asia/Seoul": "korea, south korea, jeju, kst",
    "Asia/Shanghai": "china, hainan, guangdong, sichuan, yunnan",
    "Asia/Singapore": "sgt",
    "Asia/Tokyo": "hokkaido, honshu, kyushu, shikoku, okinawa, jst",
    "Atlantic/Canary": "canary islands, canaries, canarias, islas canarias, kanaren, tenerife, "
    "teneriffa, тенерифе, gran canaria, lanzarote, fuerteventura",
    "Atlantic/Azores": "acores",
    "Australia/Adelaide": "south australia, acst, acdt",
    "Australia/Darwin": "northern territory",
    "Australia/Perth": "western australia, awst",
    "Australia/Sydney": "new south wales, aedt",
    "Europe/Amsterdam": "the hague, holland",
    "Europe/Athens": "crete, kreta, крит, corfu, rhodes, santorini, mykonos, eest",
    "Europe/Berlin": "frankfurt, bavaria, bayern, saxony, sachsen, hesse, hessen, nrw, "
    "baden wurttemberg, central european, cest, mez, mesz",
    "Europe/Brussels": "flanders, vlaanderen, wallonia, wallonie",
    "Europe/Kyiv": "kiev, odesa",
    "Europe/Lisbon": "portugal, porto, algarve",
    "Europe/London": "manchester, edinburgh, glasgow, liverpool, leeds, bristol, uk, britain, "
    "great britain, england, scotland, wales, northern ireland, cornwall, yorkshire",
    "Europe/Madrid": "barcelona, seville, valencia, catalonia, catalunya, cataluna, andalusia, "
    "andalucia, basque country, mallorca, majorca, menorca, ibiza, balearic islands",
    "Europe/Moscow": "st petersburg, saint petersburg, msk, мск, питер, спб",
    "Europe/Paris": "corsica, corse, brittany, bretagne, normandy, normandie, provence, alsace",
    "Europe/Prague": "czech republic",
    "Europe/Rome": "milan, roma, naples, florence, venice, sicily, sicilia, sardinia, sardegna, "
    "tuscany, toscana, lombardy, lombardia, puglia, veneto",
    "Europe/Vienna": "tyrol, tirol",
    "Europe/Zurich": "geneva, bern",
    "Pacific/Auckland": "wellington, christchurch, new zealand, nz, nzst, nzdt",
    "Pacific/Honolulu": "maui, oahu, kauai",
}

PLACES = {name: zone for zone, names in _NAMES_BY_ZONE.items() for name in names.split(", ")}

AMBIGUOUS_PLACES = {
    "ist": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "cst": ("America/Chicago", "Asia/Shanghai", "America/Havana"),
    "bst": ("Europe/London", "Asia/Dhaka"),
    "ast": ("America/Halifax", "Asia/Riyadh"),
    "aest": ("Australia/Sydney", "Australia/Brisbane"),
    "borneo": ("Asia/Kuching", "Asia/Pontianak"),
    "cordoba": ("America/Argentina/Cordoba", "Europe/Madrid"),
    "georgia": ("Asia/Tbilisi", "America/New_York"),
    "punjab": ("Asia/Karachi", "Asia/Kolkata"),
    "san juan": ("America/Puerto_Rico", "America/Argentina/San_Juan"),
    "siberia": ("Asia/Novosibirsk", "Asia/Omsk", "Asia/Irkutsk", "Asia/Yakutsk"),
    "victoria": ("Australia/Melbourne", "America/Vancouver", "Indian/Mahe"),
    "washington": ("America/New_York", "America/Los_Angeles"),
}

ALIASES = {
    "usa": "united states",
    "us": "united states",
    "u s": "united states",
    "u s a": "united states",
    "america": "united states",
    "сша": "united states",
}
