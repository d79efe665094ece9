"""Finds columns that say who a customer is. They are never features, and never shown."""

import re

import numpy as np

from .column import MIN_ROWS_TO_SHOW, Column, Labels

_PERSON = (
    "user|cust|customer|client|member|account|acct|person|visitor|donor|contact|subscriber|patient|"
    "employee|student|voter|player|buyer|recipient|lead|household|hh|loyalty|card|device|cookie"
)
_ID_NAME = re.compile(
    rf"(^|_)({_PERSON})_?(id|uuid|guid|key|number|num|no|nr|ref|hash)$"
    r"|^(id\d*|uid|uuid|guid|ssn|iban|msisdn|passport)$"
)
# These mean a person only if they hold text, or numbers that are too long to be counts.
_DETAIL_NAME = re.compile(
    rf"^({_PERSON}|name)$|(^|_)(({_PERSON}|full|first|last|sur|given|family|screen)_?name"
    r"|e_?mail|mail|(tele|cell_?|mobile_?)?phone|mobile|tel|address|addr|street|login)"
    r"(_?(address|number|no|nr|hash|line_?\d|\d))?$"
)
_CONTACT_DETAIL = re.compile(
    r"(.*<)?[^@\s]+@[^@\s]+\.\w+>?"  # an e-mail address
    r"|\+\d[\d ()./-]{7,}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|0\d{1,4}[ /-]\d[\d ]{4,}\d"  # a phone
    r"|\d{3}-\d\d-\d{4}|(\d{1,3}\.){3}\d{1,3}"  # a social security number, an IP address
    r"|\d+[a-z]?,? .+ (street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|blvd|court|ct)\b.*",
    re.I,
)
_MIN_PEOPLE = 20
_SHORTEST_PHONE_NUMBER = 1e6
_CHECKED_LABELS = 200


def identifies_people(name: str, column: Column) -> bool:
    """Whether a column holds people's ids, names or contact details, however often they repeat."""
    if holds_contact_details(column):
        return True
    if not is_named_for_people(name):
        return False
    values = column.values_present()
    if not isinstance(column, Labels):
        if column.kind != "numbers" or (values.round() != values).any():
            return False
        if not _ID_NAME.search(_words(name)):
            values = values[values >= _SHORTEST_PHONE_NUMBER]
    return len(np.unique(values)) >= _MIN_PEOPLE


def is_named_for_people(name: str) -> bool:
    words = _words(name)
    return bool(_ID_NAME.search(words) or _DETAIL_NAME.search(words))


def holds_contact_details(column: Column) -> bool:
    """Whether many of its labels are e-mail, street or IP addresses, or phone numbers."""
    if not isinstance(column, Labels) or not column.labels:
        return False
    some = column.labels[:: len(column.labels) // _CHECKED_LABELS + 1]
    return sum(map(is_contact_detail, some)) > len(some) / 4


def is_contact_detail(label: str) -> bool:
    return bool(_CONTACT_DETAIL.fullmatch(label.strip()[:200]))


def quoted_label(label: str, n_rows: float) -> str:
    """A label of so many rows, as a message may show it."""
    if n_rows < MIN_ROWS_TO_SHOW:
        return "a rare label"
    return "someone's contact details" if is_contact_detail(label) else repr(label[:60])


def is_named_as_an_id(name: str) -> bool:
    """Unlike an address or a phone, which a family may share, an id is one customer's."""
    return bool(_ID_NAME.search(_words(name)))


def _words(name: str) -> str:
    """`CustomerID` and `Customer id` both become `customer_id`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()
