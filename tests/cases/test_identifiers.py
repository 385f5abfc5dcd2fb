import re
import time

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from stdnum import iban, luhn

from prompt_better.cases.identifiers import find_identifiers
from prompt_better.cases.stand_ins import replace_identifiers

CARD = "4111 1111 1111 1111"
IBAN = "DE89 3704 0044 0532 0130 00"
EXAMPLES = {
    "email address": ["jo.o'neil+x@acme.test", "jörg@müller.test", "JO@ACME.TEST", "jo＠acme.test"],
    "phone number": [
        "(415) 555-0134",
        "415.555.0134",
        "415 555 0134",
        "555-0134",
        "030 1234567",
        "06 12 34 56 78",
        "06.12.34.56.78",
        "+44 (0)20 7946 0958",
        "+14155550134",
        "０３－１２３４－５６７８",
        "٠٥٠١٢٣٤٥٦٧",
    ],
    "card number": [CARD, "4111-1111-1111-1112", "3782 822463 10005", "4111111111111111"],
    "bank number": [IBAN, IBAN.lower(), "GB82WEST12345698765432"],
    "long number": ["123-45-6789", "7654321", "123.456.789-09"],
    "key": [
        "sk-proj-madeUp0123madeUp",
        "ghp_" + "madeup" * 6,
        "AKIA" + "MADEUP" * 2 + "0000",
        "eyJhbGciOiJub25lIn0.eyJzdWIiOiJqbyJ9.bWFkZXVw",
        "0123456789abcdef0123456789abcdef",
        "123e4567-e89b-12d3-a456-426614174000",
        "bWFkZSB1cCwg/m90IGEga2V5+CBhbGw=",
    ],
    "private link": [
        "https://acme.test/reset?lang=en&token=abcdef",
        "https://acme.test/#access_token=abcdef",
        "https://acme.test/s/x7Kq9ZpL2m",
        "https://acme.test/leave?who=jo%40acme.test",
        "postgres://jo:hunter2@db/main",
        "acme.test/r?key=abcdef",
    ],
}
ALL = [(kind, text) for kind, texts in EXAMPLES.items() for text in texts]


def replaced(value, keep=""):
    return replace_identifiers(value, keep)[0]


def digits(text):
    return re.sub(r"\D", "", text)


@pytest.mark.parametrize(("kind", "text"), ALL)
@pytest.mark.parametrize("frame", ["{}", "Use {}, then wait.", "请用{}谢谢", "<{}>."])
def test_identifiers_are_found_and_replaced(kind, text, frame):
    start = frame.index("{")
    assert find_identifiers(frame.format(text)) == [(kind, start, start + len(text))]
    (first, second), counts = replace_identifiers([frame.format(text), text])
    assert first == frame.format(second)
    assert second != text
    assert counts == {kind: 1}


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-05 10:30, 05.01.2024, 1/5/2024 or 2024-01-05T10:30:00.123456+01:00",
        "2019-2024 and 1999 – 2004",
        "1,234,567.89 or 1.234.567,89 or $2500000",
        "3.14159265 at 37.774929, -122.419416",
        "v1.22.333 and 10.0.19045.3803 and lodash@4.17.21",
        "iPhone 15 Pro, Galaxy S20",
        "https://acme.test/blog/2024/01/05/how-to-boil-eggs?page=2#comments",
        "Donaudampfschifffahrtsgesellschaft getUserAccountByIdV2 MAX_RETRY_COUNT_PER_HOST",
        "I forgot my password and the token is gone",
        "token=%40",
    ],
)
def test_ordinary_text_stays(text):
    value = [text, 123456789, 1.5, True, None]
    assert replace_identifiers(value) == (value, {})
    assert replaced(value) is value


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("+44 20 7946 0958", r"\+44 \d\d \d{4} \d{4}"),
        ("+49 30 1234567 10:30", r"\+49 \d\d \d{7} 10:30"),
        ("０３-１２３４-５６７８", r"０[０-９]-[０-９]{4}-[０-９]{4}"),
        ("Jo.Doe@acme.test", r"[A-Z][a-z]\.[A-Z][a-z]{2}@example\.com"),
        ("用户@例子.测试", r"[a-z]{2}@example\.com"),
        ("sk-proj-madeUp0123", r"sk-proj-[a-z]{4}[A-Z][a-z]\d{4}"),
        ("https://acme.test/r?token=abc12", r"https://acme\.test/r\?token=(?!abc)[a-z]{3}\d\d"),
        ("password: hunter2.", r"password: (?!hunter)[a-z]{6}\d\."),
        ("12-34-56 12345678", r"(?!12-34-56)\d\d-\d\d-\d\d (?!12345678)\d{8}"),
        (
            "-----BEGIN KEY-----\nbWFk\nZQ==\n-----END KEY-----",
            r"-----BEGIN KEY-----\n\w{4}\n\w\w==\n-----END KEY-----",
        ),
    ],
)
def test_the_shape_is_kept(text, shape):
    assert replaced(text) != text
    assert re.fullmatch(shape, replaced(text))


def test_made_up_accounts_fail_their_checksums():
    for number in range(200):
        card, bank = replaced([f"{CARD} {'x' * number}", f"{IBAN} {'x' * number}"])
        assert not luhn.is_valid(digits(card))
        assert bank.startswith("DE")
        assert not iban.is_valid(bank[: len(IBAN)], check_country=False)


def test_spellings_share_a_stand_in():
    value = ["(415) 555-0134", "+14155550134", 4155550134, "Jo@Acme.test", "jo@acme.test"]
    (phone, full, number, email, lower), counts = replace_identifiers(value)
    assert (full, number, lower) == ("+1" + digits(phone), int(digits(phone)), email.lower())
    assert counts == {"phone number": 1, "email address": 1}
    full, national = replaced(["+49 30 1234567", "030 1234567"])
    assert national == "0" + full.removeprefix("+49 ")


def test_parts_follow_their_identifier():
    card, text, number, sentence = replaced([f"{CARD} 12/26", "1111", 1111, "Ends in 1111."])
    assert (text, number, sentence) == (card[15:19], int(text), f"Ends in {text}.")
    link, token, sentence = replaced(["https://acme.test/?token=abcdef", "abcdef", "Try abcdef."])
    assert (token, sentence) == (link[-6:], f"Try {token}.")


def test_keys_and_the_authors_words_stay():
    value = {"jo@acme.test": "billing@acme.test", "password": "hunter2"}
    result = replaced(value, keep="Route to billing@acme.test")
    assert result["jo@acme.test"] == "billing@acme.test"
    assert result["password"] != value["password"] == "hunter2"


def test_stand_ins_depend_on_neither_the_secret_nor_the_rest_of_the_case():
    first = replaced(["a", {"text": "Call 555-0134"}, "yes"])
    second = replaced(["b-7654321", {"text": "Call 555-0199"}, "555-0111"])
    assert first[1] == second[1]
    assert len(set(replaced([f"555-01{number:02}" for number in range(100)]))) == 100


@pytest.mark.parametrize("unit", ["1", "a@", " ", "a.", "1 ", "a'", "a-", "token=", "a://", "1,"])
def test_long_texts_take_linear_time(unit):
    started = time.process_time()
    replace_identifiers("1 @ " + unit * (100_000 // len(unit)))
    assert time.process_time() - started < 5


@seed(1)
@settings(max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from([text for _, text in ALL] + [" ", "token=", "0", "@", "%40", "(0)"])
        | st.text(max_size=4),
        max_size=6,
    ).map("".join)
)
def test_any_text_has_ordered_identifiers_and_changes_only_if_it_has_one(text):
    found = find_identifiers(text)
    edges = [edge for item in found for edge in item[1:]]
    assert edges == sorted(edges)
    assert replaced(text) == replaced(text)
    assert (replaced(text) != text) == bool(found)
