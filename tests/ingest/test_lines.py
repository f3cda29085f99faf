import numpy as np
import pytest

from lossmodel.config import config_from
from lossmodel.findings import InputError
from lossmodel.ingest import read_book

FIRES = """ref,storm,Building,Contents,Sum
A,,100,40,140
B,Lothar,0,70,70
C,,0,0,0
D,Lothar,250,,250
E,,30,-5,25
Total,,380,105,485
"""
LINES = {"amount": [], "lines": ["Building", "Contents"]}


def test_each_line_is_a_segment_and_each_row_an_event(read):
    book = read(FIRES, **LINES, id="ref", control={"rows": 5, "total": 485})
    building, contents = book.segments
    assert (building.segment, list(building.loss)) == ("Building", [100, 250, 30])
    assert (contents.segment, list(contents.loss)) == ("Contents", [40, 70])
    assert building.event[0] == contents.event[0]
    assert len({*building.event, *contents.event}) == 4
    assert book.nil_claims == {"Building": 0, "Contents": 0}
    assert book.reconciliation.lines()[0] == ("Amounts read from 5 rows", 8, 485)
    assert sorted(book.set_aside.select("row", "reason", "amount").rows()) == [
        (4, "nil", 0),
        (6, "negative", -5),
        (7, "total", 485),
    ]


def test_a_column_of_events_joins_rows(read):
    building, contents = read(FIRES, **LINES, event="storm").segments
    assert building.event[1] == contents.event[1]
    assert len({*building.event, *contents.event}) == 3


def test_a_list_of_amounts_is_still_their_sum(losses):
    assert losses(FIRES, amount=["Building", "Contents"]) == [140, 70, 250, 25]


def test_a_line_has_its_own_terms(read):
    book = read(FIRES, {"segments": {"building": {"claims": {"threshold": 50}}}}, **LINES)
    assert book.reconciliation.segments == {"Building": 2, "Contents": 2}


@pytest.mark.parametrize("other", [{"amount": "Sum"}, {"segment": "storm"}, {"subtract": "Sum"}])
def test_settings_that_do_not_go_with_lines(other):
    with pytest.raises(InputError, match=r"does not go with claims\.lines"):
        config_from({"claims": LINES | other})


def test_the_danish_fires_by_line(public_claims):
    claims = {"file": public_claims / "danish_lines.csv", "lines": ["Building", "Contents", "Profits"]}
    book = read_book(config_from({"claims": claims}))
    table = np.loadtxt(claims["file"], delimiter=",", skiprows=1, usecols=(1, 2, 3))
    assert [list(part.loss) for part in book.segments] == [list(line[line > 0]) for line in table.T]
    assert len(np.unique(np.concatenate([part.event for part in book.segments]))) == 2167
