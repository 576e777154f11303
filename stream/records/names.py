"""What a column's name says of it."""

import re
from functools import lru_cache

from ..attributes import words_of

_NOUNS = {
    "user": "user customer reviewer rater member visitor trustor truster",
    "item": "item movie film product book article song track game anime business recipe",
    "artist": "artist",
    "trustee": "trustee trusted",
    "session": "session usersession visit anonymous cookie userpseudo",
}
_OTHER_NAMES = {
    "user": "uid username",
    "item": "iid asin parentasin isbn sku stockcode",
    "rating": "ratings score stars star overall rate value ratingvalue starrating "
    "userrating movierating bookrating",
    "action": "event eventtype eventname actiontype interaction interactiontype behavior "
    "behaviour behaviortype",
    "count": "quantity qty plays playcount listencount",
    "timestamp": "time date datetime ts unixtime ratedat createdat daterated ratingdate "
    "ratingtime reviewdate unixreviewtime eventtime",
    "value": "trust trustvalue weight",
    "verified": "verifiedpurchase isverified",
    "title": "name movietitle productname",
    "tags": "genres genre categories category",
    "text": "description overview",
}
# Taken only where no column has one of the names above.
_LAST_RESORTS = {
    "timestamp": r"when|(unix|epoch|(rat|review)(ed|ing)?|created|updated|modified|submitted|event"
    r"|order|invoice|purchase)?(timestamp|datetime|time|date|ts|epoch|at|on)(ms|millis|utc)?",
    "item": r".+sku",
    "title": r"(item|product)(name|title)",
    "text": r"(item|product)description|body",
    "count": r"(line|item|product|order).*(quantity|qty)|(quantity|qty)(ordered|purchased)",
}

# These are matched against `simplified` names.
EVENT_ID = re.compile(r"(event|message|insert)id")
BUYER = re.compile(
    r"(buyer|purchaser|shopper|client|cust|customer|member|user|household)"
    r"(id|no|number|code|key|ref|name|username)?"
)
ROW_TIME = re.compile(r"(?i)creat|updat|modif")
EDIT_TIME = re.compile(r"(date)?(last)?(updated?|modified|changed)(at|on|date|time)?")
VISITOR = re.compile(r"(anonymous|cookie|userpseudo)(id)?")
ITEM_DETAIL = re.compile(r"price|brand|(in)?stock")
OTHER_TIME = re.compile(
    r".*(release|publish|launch|birth|dob|signup|join|regist|expir|ship|deliver).*"
    r"|(item|product|movie|user|customer|account).*"
)
"""The time of something else than the event."""
PERIOD = re.compile(r"(day|week|period|timestep)(no|number)?")
UNDONE = re.compile(r"(is)?(deleted|cancell?ed|returned|refund(ed)?|voided)(at|on)?")
NO_MEANING = re.compile(
    r"(row|line|event|review|rating|order|invoice|transaction|category|brand|store)?"
    r"(id|no|number)|.*price|year|index|"
)
"""Columns that say nothing about who did what, although they hold numbers or ids."""
_ORDER = re.compile(
    r"(.* )?(order|invoice|transaction|receipt|basket) ?(id|no|number)|invoice|receipt"
)
_LINE = re.compile(r"line ?item.+")


def is_of_an_order(name: str) -> bool:
    return is_of_a_line(name) or _ORDER.fullmatch(words_of(name)) is not None


def is_of_a_line(name: str) -> bool:
    return _LINE.fullmatch(words_of(name)) is not None


@lru_cache(maxsize=4_096)
def simplified(name: str) -> str:
    """Without case, punctuation, a note in brackets such as "(1-5)", or a type such as ":token".

    It is empty for a column that pandas found no name for.
    """
    noise = r"^Unnamed\W*\d*$|(?<=.)\([^()]*\)|:(?:token|float)(?:_seq)?$|[\W_]"
    return re.sub(noise, "", name).casefold()


def rank(field: str, name: str) -> int:
    """Higher for a likelier `simplified` name: `movieid` before `item`, that before `film`.

    Zero if it is no usual name of the field.
    """
    nouns = _NOUNS.get(field, "").split()
    ids = [f"{noun}id" for noun in nouns]
    tiers = [ids[:1], ids, [field], nouns + _OTHER_NAMES.get(field, "").split()]
    for at, usual in enumerate(tiers):
        if name in usual:
            return len(tiers) + 1 - at
    return int(field in _LAST_RESORTS and bool(re.fullmatch(_LAST_RESORTS[field], name)))
