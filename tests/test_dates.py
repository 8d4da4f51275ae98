from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pinxit.catalogue.dates import years

READ = {
    (1505, 1505): [
        1505.0,
        "1505",
        "1505.0",
        "dated 1505",
        "1505(?)",
        "1505-03-12",
        "12.3.1505",
        "March 12, 1505",
    ],
    (1505, 1507): [
        "1505–7",
        "1505-07",
        "1505 - 1507",
        "1505/1507",
        "between 1505 and 1507",
        "from 1505 to 1507",
    ],
    (1500, 1512): ["c. 1505–7", "c.1505-c.1507", "um 1505/07", "vers 1505-1507", "omstreeks 1505 - 1507"],
    (1500, 1510): ["ca. 1505", "1505 ca.", "hacia 1505", "~1505", "possibly about 1505"],
    (1598, 1603): ["1598–03", "1598-1603"],
    (1887, 1887): ["1887-03", "summer 1887", "3rd June 1887", "1887-06-03T00:00:00Z"],
    (1630, 1639): ["1630s", "probably 1630's", "1630er", "années 1630", "1630-talet"],
    (1636, 1639): ["late 1630s"],
    (1600, 1699): ["17th century", "17. Jh.", "XVIIe siècle", "sec. XVII", "17de eeuw", "1600s", "17th c."],
    (1600, 1633): ["early 17th century", "Anfang 17. Jahrhundert"],
    (1633, 1666): ["mid-17th century"],
    (1650, 1699): ["second half of the 17th century", "2e moitié 17e siècle", "2. Hälfte 17. Jh."],
    (1675, 1699): ["last quarter of the 17th century", "4e quart 17e siècle"],
    (1566, 1633): ["late 16th–early 17th century", "late 16th or early 17th century"],
    (1495, 1520): ["before 1520", "vor 1520", "no later than 1520", "1520 or earlier"],
    (1520, 1545): ["after 1520", "1520 or later", "not before 1520"],
    (1520, 1525): ["shortly after 1520", "after 1520, before 1525"],
    (1904, 1904): ["1904-02-13"],
    (1912, 1912): [date(1912, 5, 1), datetime(1912, 5, 1, 12)],
    None: [
        *(
            "",
            "n.d.",
            "undated",
            "500 BC",
            "-500",
            "AH 1020",
            "17",
            "15055",
            "1507-1505",
            "1587-45",
            "5/6/07",
        ),
        *("1505, reworked 1890", "published 1840", "0", 43831.0, "381", 1505.5, "12/1505", "1505 x 7"),
        date(1904, 2, 13),  # 1505, typed into a cell that is formatted as a date
    ],
}


@pytest.mark.parametrize("expected", READ, ids=str)
def test_a_date_is_read_as_catalogues_write_it_or_not_at_all(expected):
    assert {cell: years(cell) for cell in READ[expected]} == dict.fromkeys(READ[expected], expected)


PIECES = [
    "c.",
    "1505",
    "7",
    "-",
    "/",
    "s",
    "th",
    "century",
    "late",
    "half",
    "2",
    "before",
    "or",
    "x",
    " ",
    ":",
    "0",
    "²",
]


@given(st.text(max_size=20) | st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_text_gives_years_in_order_or_none(text):
    span = years(text)
    assert span is None or span[0] <= span[1]
