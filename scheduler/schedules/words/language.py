"""Tells whether a reminder's text is English, since a text that is not may hold part of the time.

A few words are too little for a statistical detector, and names and dishes come from everywhere.
So this looks for the words that give a language away, and at a dictionary if none does.
"""

import re
import unicodedata
from functools import cache

from wakeful.core.errors import UserError

# The next word is likely to be somebody's name.
BEFORE_A_NAME = (
    "(?:call|ring|phone|text|e-?mail|message|ask|tell|meet|see|visit|thank|pay|invite|wish|with|"
    "for|to|pick up|collect|aunt|auntie|uncle|grandma|cousin|dr|mrs?|ms)"
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Common in reminders, and no common word of another language.
_ENGLISH = _words("""
    the my your his her our their it its this that these and with for from about of out up off
    at back away some new not don't you i'm it's
    ask book bring buy call cancel change charge check clean close collect cook do drink drop eat
    email empty feed fetch fill find finish fix get give go join leave lock look make meet move
    open order pack pay phone pick plan prepare print put read renew reply return review ring run
    see send set start stretch submit switch take tell text thank turn unplug visit wake walk wash
    watch water write
    appointment bed bedtime bill bins birthday blood break breakfast cat class coffee dad dentist
    dinner dishes doctor dog drops eggs eye flight groceries haircut homework kids laundry lesson
    lunch medication medicine meds milk mom mum nap oven pills practice rent rice school shopping
    shower sleep swim tea trash washing work workout
    capsule capsules cream daily dose gel inhaler injection patch pill spray syrup tablet tablets
    vitamin vitamins
""")
# Days, repeats and the commonest errands, without accents. None is an English word.
_FOREIGN = _words("""
    hoy manana cada todos todas diario lunes martes miercoles jueves viernes sabado domingo semana
    noche tarde dias minutos horas proximo proxima recuerdame recordar llamar comprar tomar pagar
    hoje amanha segunda terca quarta quinta sexta feira noite manha lembre lembrar ligar
    oggi domani dopodomani stasera ogni lunedi martedi mercoledi giovedi venerdi sabato domenica
    settimana mattina giorno giorni prossimo ricordami chiamare comprare prendere pagare
    heute morgen morgens ubermorgen abends jeden jede taglich montag dienstag mittwoch donnerstag
    freitag samstag sonntag montags freitags woche uhr minuten stunden nachsten erinnere anrufen
    kaufen nehmen bezahlen
    aujourd'hui demain chaque tous lundi mardi mercredi jeudi vendredi samedi dimanche semaine soir
    matin heures jours prochain rappelle appeler acheter prendre
    vandaag vanavond elke iedere maandag dinsdag woensdag donderdag vrijdag zaterdag zondag uur
    idag imorgon imorgen varje hver klockan klokken mandag tisdag tirsdag onsdag torsdag fredag
    lordag sondag huomenna tanaan joka klo
    dzisiaj jutro codziennie kazdy poniedzialek wtorek sroda czwartek piatek sobota niedziela
    zitra dnes holnap minden bugun yarin saat pazartesi persembe besok setiap esok bukas kesho
    zavtra segodnya aaj kal baje parso udya naalai repu kaal
    rytoj siandien kasdien sodien homme kazdy kazdou zajtra sutra danas svaki jutri danes utre
    astazi azi poimaine fiecare dema avui bihar gaur neser avrio simera yfory heddiw amarach inniu
    pojutrze dzis pozitri ylihuomenna overmorgen ikvall ikveld imorra morgun holnaputan aksam
    sabahleyin sabaha lusa nanti ngay ngayon mamaya ashita mingtian naeil bukra ghadan farda machar
""")
# These are in names and dishes too, so it takes two of them and no English.
_FOREIGN_PARTICLES = _words("""
    el la las los una del con por para que mi de da das dos em uma com minha meu il lo le gli di
    alle alla della per mia mio der die den dem ein eine und mit zum zur um nach les un une du des
    au aux et avec pour het een naar och att og
""")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_NAME_OR_DISH = re.compile(rf"\b(?:{BEFORE_A_NAME}|buy|get|order|cook|make) $")
_NAME = re.compile(rf"\b{BEFORE_A_NAME}\.? $")
# Other languages write these as English does.
_SHARED_TIME_WORDS = _words("h m s min")


def refuse_other_languages(text: str, time: str) -> None:
    """It takes the words that say when, and those that are left."""
    if not _is_english(unicodedata.normalize("NFC", text).replace("’", "'"), time):
        raise UserError(
            "I read times only in English. Give the time in English and your text in quotes, "
            'like: every monday at 19:00 "yoga"'
        )


def has_english_words(text: str) -> bool:
    return not _ENGLISH.isdisjoint(_WORD.findall(text.casefold()))


def _is_english(text: str, time: str) -> bool:
    found = list(_WORD.finditer(text))
    words = [_without_accents(word[0].casefold()) for word in found]
    has_english = has_english_words(text)
    for match, word in zip(found, words, strict=True):
        before = text[max(match.start() - 12, 0) : match.start()].lower()
        if word in _FOREIGN and not (match[0].istitle() and _NAME.search(before)):
            return False
        is_a_name = match[0].istitle() and match.start() > 0 and has_english
        if not (_is_latin(word) or is_a_name or _NAME_OR_DISH.search(before)):
            return False
    if time and len(words) > 1 and _is_mostly_unknown(found):
        return False
    if has_english or len(words) <= 1:
        return True
    # Beside a time in bare digits, nothing at all shows that it is English.
    is_in_digits = bool(time) and _SHARED_TIME_WORDS.issuperset(_WORD.findall(time))
    return not is_in_digits and len(_FOREIGN_PARTICLES.intersection(words)) < 2


def _is_mostly_unknown(found: list[re.Match[str]]) -> bool:
    """Names do not count, nor do the shortest words, which every language has."""
    words = [
        word[0].casefold()
        for word in found
        if len(word[0]) > 2 and (word.start() == 0 or word[0].islower())
    ]
    if len(words) < 2 or not _ENGLISH.isdisjoint(words):
        return False
    return 2 * sum(word not in _dictionary() for word in words) > len(words)


@cache
def _dictionary() -> frozenset[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker(language="en"))


def _without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


def _is_latin(word: str) -> bool:
    """One letter is enough, as in "µg"."""
    return word.isascii() or any("LATIN" in unicodedata.name(letter, "") for letter in word)
