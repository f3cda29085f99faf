import pytest

CLEAN = "ref,line,amount\nA,Zürich,1234.5\nB,Genève,250\nC,Zürich,98765.43\n"
EXPECTED = {"Genève": [250], "Zürich": [1234.5, 98765.43]}
FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("250\n", "250\r").replace("5\n", "5\r\n"),
    "no last line end": CLEAN.strip(),
    "title rows": "Claims, as at 2026\nAmount\n\n" + CLEAN,
    "title in quotes over two lines": '"Claims\nlisting"\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "repeated header": CLEAN.replace("B,", "ref,line,amount\nB,"),
    "line break in the header": CLEAN.replace("amount", '"amount\n"').replace("ref", '"our\r\nref"'),
    "blank rows": "\n\n" + CLEAN.replace("B,", "\n,,\n  \nB,") + "\n\n",
    "note below": CLEAN + ",Source: ledger,\n",
    "header case and spaces": CLEAN.replace("line,amount", " LINE ,Amount  "),
    "labels with blanks": CLEAN.replace("A,Zürich", "A, Zürich  "),
    "decomposed accent": CLEAN.replace("A,Zürich", "A,Zu\u0308rich"),
    "every cell quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "space before a quote": CLEAN.replace(",", ", ").replace("1234.5", '"1,234.5"'),
    "quote inside a cell": CLEAN.replace("A,", '5" pipe,').replace("C,", '6" pipe,'),
    "text after a closing quote": CLEAN.replace("A,", '"A" jr,'),
    "blank after a closing quote": CLEAN.replace("250", '"250" '),
    "comma in the header": CLEAN.replace(",", ";").replace(".", ",").replace("ref", "ref, ours, new"),
    "delimiter ending each claim": CLEAN.replace("\n", ",\n").replace("amount,", "amount"),
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]},
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_reads_like_the_clean_one(read, form):
    book = read(FORMS[form], segment="line")
    assert {part.segment: list(part.loss) for part in book.segments} == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_far_down_is_decoded(read, encoding):
    text = "line,amount\n" + "Bern,100.25\n" * 50_000 + "Zürich,7\n"
    assert read(text.encode(encoding), segment="line").reconciliation.segments == {
        "Bern": 50_000,
        "Zürich": 1,
    }


def test_a_stated_encoding_is_used_or_refused(read, refusal):
    content = "line,amount\nŁódź,5\n".encode("cp852")
    assert read(content, segment="line", encoding="cp852").segments[0].segment == "Łódź"
    assert "claims.encoding" in refusal(content, encoding="utf-8")


def test_in_a_single_column_a_comma_belongs_to_the_number(losses):
    assert losses("amount\n1,5\n20,25\n") == [1.5, 20.25]
    assert losses("amount\n1,234.5\n20\n") == [1234.5, 20]


@pytest.mark.parametrize("row", ["1,234.50,9000", "1,234.50,"])
def test_an_unquoted_thousands_comma_is_refused(refusal, row):
    assert "row 3: more cells than the header" in refusal(f"amount,limit\n500,9000\n{row}\n7,9000\n")


def test_an_unclosed_quote_is_refused(refusal):
    assert "row 3: a quoted cell" in refusal('note,amount\na,1\n"b,2\nc,3\n')


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "text",
    [
        'note,amount\nhail,100\n",200\n",300\nfire,400\n',
        'amount,note\n100,hail\n200,"big\n250,\n300,pipe 5"\n',
    ],
)
def test_stray_quotes_that_pair_up_hide_no_claims(refusal, text, delimiter):
    assert "row 3" in refusal(text.replace(",", delimiter))


def test_a_note_of_several_lines_is_one_cell(losses):
    assert losses('amount,note\n100,"hail, then\nrain"\n200,"1 Main St\nLeeds, 2nd floor"\n') == [100, 200]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(refusal):
    assert "claims.csv, row 6: 'x'" in refusal('Title\n\nnote,amount\n"a\nb",1\n\nc,x\n')


def test_a_repeated_header_in_another_order_is_refused(refusal):
    text = "amount,a,b\n500,10,900\namount,b,a\n600,900,10\n"
    assert "row 3" in refusal(text, deductible="a", basis="payment", limit="b")


def test_missing_columns_are_all_named_with_a_suggestion(refusal):
    message = refusal("Incurred,Line\n5,a\n", amount="incured", segment="lines")
    assert "claims.amount" in message and "Did you mean 'Incurred'?" in message
    assert "claims.segment" in message and "Did you mean 'Line'?" in message


def test_a_column_named_twice_is_refused(refusal):
    assert "2 columns named 'amount'" in refusal("amount,amount\n1,2\n")


@pytest.mark.parametrize(("content", "cause"), [("", "is empty"), ("a,amount\n", "no rows under its header")])
def test_a_file_without_claims_is_refused(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(
    "text",
    [
        "Ann Secret,100\nBob Secret,200\n",
        "Ann Secret,x,100\nBob Secret,y,\n",
        "name,amount\nAnn Secret,oops\n",
        'name,amount\n"Ann Secret jr,1\n',
        "name,amount\nSecret, Ann,1\n",
    ],
)
def test_no_refusal_quotes_a_column_that_the_config_does_not_name(refusal, text):
    assert "Secret" not in refusal(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_rare_short_row_has_lost_a_cell(losses, refusal, encoding):
    rows = [f'"A, {n}",{1000 + 7 * n},250' for n in range(200)]

    def saved(*changed):
        return "\r\n".join(["Claims", "ref,amount,excess", *rows[:100], *changed, *rows[100:]]).encode(
            encoding
        )

    assert "row 103: fewer cells" in refusal(saved("3500,250"))
    assert "row 202: fewer cells" in refusal(saved().decode(encoding)[:-6].encode(encoding))
    assert len(losses(saved("B,3500,"))) == 201
    assert len(losses(saved(*["B,3500"] * 16))) == 216  # as Excel saves a block with an empty last column
    assert len(losses(saved("A note", "", "Subtotal,134650"))) == 200


@pytest.mark.parametrize("text", ["Paid (£)\n1200.5\n", "Paid (£)\n" + '"£1,200.50"\n' * 300])
def test_pound_signs_as_excel_saves_them(losses, text):
    assert set(losses(text.encode("cp1252"), amount="Paid (£)")) == {1200.5}


@pytest.mark.parametrize(("encoding", "line"), [("cp1250", "Łódź"), ("cp1251", "Пожар"), ("cp932", "自動車")])
def test_other_code_pages_are_still_told(read, encoding, line):
    assert read(f"line;amount\n{line};5\n".encode(encoding), segment="line").segments[0].segment == line


def test_bytes_that_are_not_the_encoding_far_down_are_refused(refusal):
    content = "line,amount\nZürich,1\n".encode() + b"Bern,100.25\n" * 50_000 + "Genève,7\n".encode("cp1252")
    assert "claims.encoding" in refusal(content)


@pytest.mark.parametrize(("rows", "cause"), [("a,1,234\n", "row 100012: more"), ("a,1,234\n7\n", "damaged")])
def test_a_long_row_in_a_large_file_is_refused(refusal, rows, cause):
    assert cause in refusal("line,amount\n" + "a,5\n" * 100_010 + rows)
