"""Other names for the same thing, which the small models do not know to be the same."""

import re
from collections.abc import Callable

# Only abbreviations and exact equivalents belong here. A loose one would answer another question.
_SAME = (
    ("2fa", "mfa", "two-factor authentication", "two-step verification", "multi-factor authentication"),
    ("sso", "single sign-on"),
    ("log in", "sign in"),
    ("log out", "sign out"),
    ("sms", "text message"),
    ("bank transfer", "wire transfer"),
    ("vat", "sales tax"),
    ("coupon", "promo code", "discount code"),
    ("nonprofit", "non-profit", "charity"),
    ("postcode", "postal code", "zip code"),
    ("timezone", "time zone"),
    ("max", "maximum"),
    ("admin", "administrator"),
)


def in_their_words(text: str, is_used: Callable[[str], bool]) -> str:
    """The text, with each name that the documents never use changed for one that they do."""
    for names in _SAME:
        for name in names:
            pattern = re.compile(rf"\b{name}(?=s?\b)", re.IGNORECASE)
            if pattern.search(text) and not is_used(name):
                text = pattern.sub(next(filter(is_used, names), name), text)
    return text
