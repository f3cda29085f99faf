import contextlib
import csv
import io
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from lossmodel.findings import InputError

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
TERMS = {"id": "id", "segment": "line", "date": "year", "limit": "cap", "threshold": 5}
HEADER = ["id", "line", "year", "cap", "amount"]
claims = st.lists(
    st.tuples(
        st.sampled_from(["Zürich", "a, b", 'c "d"']), st.integers(2015, 2025), st.integers(-(10**4), 10**9)
    ),
    min_size=1,
    max_size=25,
).map(lambda rows: [(f"C{n}", line, year, 10**9, cents) for n, (line, year, cents) in enumerate(rows)])


def saved(rows, delimiter=",", line_end="\n", encoding="utf-8", marks=("", "."), quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerow(HEADER)
    table = str.maketrans(dict(zip(",.", marks, strict=True)))
    for row in rows:
        writer.writerow([*row[:3], *(f"{cents / 100:,.2f}".translate(table) for cents in row[3:])])
    return text.getvalue().encode(encoding)


def outcome(book):
    segments = {
        part.segment: sorted(zip(part.loss, part.censored, part.date, strict=True)) for part in book.segments
    }
    return segments, book.reconciliation.used, book.reconciliation.total


def assert_reconciles(book):
    found = book.reconciliation
    assert found.rows == found.used + sum(found.set_aside.values())
    assert found.used == sum(map(len, book.segments))
    parts = [found.total, *found.set_aside_amounts.values()]
    assert math.isclose(found.file_total, sum(parts), abs_tol=1e-9 * max(map(abs, parts)))


@quick
@given(claims, st.randoms(use_true_random=False))
def test_shuffling_rows_changes_nothing(read, rows, random):
    book, shuffled = read(saved(rows), **TERMS), read(saved(random.sample(rows, len(rows))), **TERMS)
    assert outcome(shuffled) == outcome(book)
    assert shuffled.reconciliation == book.reconciliation
    assert book.reconciliation.used == sum(row[-1] >= 500 for row in rows)
    assert_reconciles(book)


@quick
@given(claims, st.randoms(use_true_random=False))
def test_splitting_claims_into_transactions_changes_nothing(read, rows, random):
    transactions = []
    for *claim, cents in rows:
        parts = [random.randint(-(10**8), 10**8) for _ in range(random.randint(0, 3))]
        transactions += [(*claim, part) for part in [*parts, cents - sum(parts)]]
    random.shuffle(transactions)
    book = read(saved(transactions), rows="transactions", **TERMS)
    assert outcome(book) == outcome(read(saved(rows), **TERMS))
    assert_reconciles(book)


@quick
@given(
    claims,
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ","), ("'", ".")]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_saving_in_another_dialect_changes_nothing(read, rows, delimiter, line_end, encoding, marks, quoting):
    other = saved(rows, delimiter, line_end, encoding, marks, quoting)
    assert outcome(read(other, **TERMS)) == outcome(read(saved(rows), **TERMS))


PIECES = [
    *(
        b",",
        b",",
        b";",
        b"\t",
        b"\n",
        b"\n",
        b"\r",
        b'"',
        b" ",
        b"\0",
        b"\xff",
        b"\xc3\xa9",
        b"-",
        b"(",
        b")",
    ),
    *(b"1", b"25", b"1.234", b"1e308", b"1e-320", b"inf", b"nan", b"Total", b"amount", b"2020", b"1/2/20"),
]
STARTS = [b"", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\xff\xfe", b"\x1f\x8b", b"amount\n"]
noise = st.binary(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join)


@settings(quick, max_examples=200)
@given(st.sampled_from(STARTS), noise)
def test_any_bytes_give_claims_or_a_clear_error(read, start, rest):
    try:
        assert_reconciles(read(start + rest))
    except InputError as refusal:
        assert "claims.csv" in str(refusal)


@settings(quick, max_examples=200)
@given(
    claims,
    st.integers(0, 400),
    st.integers(0, 12),
    noise,
    st.sampled_from([None, "transactions", "snapshots"]),
)
def test_any_damage_gives_claims_or_a_clear_error(read, rows, start, length, damage, rule):
    content = saved(rows)
    start %= len(content)
    with contextlib.suppress(InputError):
        book = read(content[:start] + damage + content[start + length :], rows=rule, as_of="year", **TERMS)
        assert_reconciles(book)
