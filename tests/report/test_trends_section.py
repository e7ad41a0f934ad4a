from tests.alerts.dated_documents import OPTIONS, write_history, write_week


def test_spike_is_first_and_quotes_documents_unless_disabled(dccc, report):
    write_history(4)
    write_week(4, battery=63)
    dccc.run("inbox", *OPTIONS)

    first_row = "#trends tbody tr >> nth=0"
    text = report().inner_text(first_row)

    assert "spike" in text and "“" in text
    assert text.split()[-3:] == ["63", "21", "+200%"]
    assert "“" not in report("--no-excerpts").inner_text(first_row)
