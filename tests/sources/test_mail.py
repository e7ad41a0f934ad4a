from base64 import b64encode
from datetime import UTC, datetime
from hashlib import blake2b

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flows.sources.readers.mail_quotes import strip_quoted_replies
from tests.sources.samples import (
    build_mail,
    build_mbox,
    build_pdf,
    read_items,
    read_texts,
    write_file,
)

BODY = "Le café est froid.\nIt was cold yesterday too."
TEXT = f"Heading\n{BODY}"
HEADER = "From: Support <s@example.org>\nSent: Monday\nTo: You\nSubject: Heading"
ATTRIBUTION = "On Mon, 1 Jan 2024, Support <s@example.org> wrote:"


@pytest.fixture
def read_message(tmp_path):
    def read_text(message):
        [document] = read_items(write_file(tmp_path / "a.eml", bytes(message)))
        return document.text

    return read_text


@pytest.mark.parametrize(
    ("charset", "cte"), [("latin-1", "8bit"), ("latin-1", "quoted-printable"), ("utf-8", "base64")]
)
def test_subject_body_and_date_are_read_without_attachments(tmp_path, charset, cte):
    message = build_mail(
        BODY, {"Date": "Mon, 25 Mar 2024 15:30:00 +0100"}, charset=charset, cte=cte
    )
    message.add_alternative(f"<p>{BODY}</p>", subtype="html")
    message.add_attachment("attached words", filename="notes.txt")
    [document] = read_items(write_file(tmp_path / "a.eml", bytes(message)))
    assert (document.text, document.time) == (TEXT, datetime(2024, 3, 25, 14, 30, tzinfo=UTC))


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("Shift_JIS", "cp932", "髙橋です"),
        ("euc-kr", "cp949", "똠방각하"),
        ("gbk", "gb18030", "𠮷祥"),
        ("cp-850", "cp850", "Grüße"),
        ("latin1", "cp1252", "cœur"),
        ("iso-2022-kr", "iso2022_kr", "소포"),
    ],
)
def test_charset_label_selects_superset_codec(read_message, label, codec, text):
    data = text.encode(codec)
    subject = f"=?{label}?B?{b64encode(data).decode()}?="
    headers = f"Subject: Re: {subject}\nContent-Type: text/plain; charset={label}\n\n"
    assert read_message(headers.encode() + data) == f"{text}\n{text}"


@pytest.mark.parametrize(
    "subject", ["Café\n froid", "AW: Fwd: Café froid", "=?utf-8?q?Caf=C3=A9?= froid"]
)
def test_subject_without_body_is_a_document(read_message, subject):
    assert read_message(f"Subject: {subject}\n\n".encode()) == "Café froid"


@pytest.mark.parametrize(
    "body",
    [
        f"{BODY}\n\n{ATTRIBUTION}\n> older words",
        f"{BODY}\n\nOn Mon, 1 Jan 2024 at 09:00, Support <\ns@example.org> wrote:\n\n> older words",
        f"{BODY}\n\nпн, 1 янв. 2024 г. в 09:00, Support <s@example.org>:\n> older words",
        f"{BODY}\n\n{ATTRIBUTION}\n> FYI\n> ----- Forwarded message -----\n> older words",
        f"Support wrote:\n> older words\n\n{BODY}",
        f"{BODY}\n\nAm 01.01.2024 um 09:00 schrieb Support:\nolder words",
        f"{BODY}\n\n-----Original Message-----\n{HEADER}\n\nolder words",
        f"{BODY}\n\nLähettäjä: Tuki\nLähetetty: eilen\nVastaanottaja: A\nAihe: VS: Lasku\n\nolder",
        f"{BODY}\n\nNo: A <a@example.org>\nNosūtīts: 2024 09:00\nKam: B\nTēma: RE: A\n\nolder",
    ],
)
def test_quoted_history_is_removed(read_message, body):
    assert read_message(build_mail(body)) == TEXT


@pytest.mark.parametrize(
    "history",
    [
        f'<div class="gmail_quote">{ATTRIBUTION}'
        "<blockquote>a<blockquote>b</blockquote>c</blockquote></div>",
        "<p><b>From:</b> Support\n<b>On Behalf Of</b>\nSales<br><b>Sent:</b>\nMonday<br>"
        "<b>To:</b> You<br><b>Subject:</b> Heading</p><p>older words</p>",
    ],
)
def test_quoted_history_is_removed_from_html(read_message, history):
    message = build_mail(f"<p>My\nwords</p>{history}", {"Subject": "RE: Heading"}, subtype="html")
    assert read_message(message) == "Heading\nMy words"


@pytest.mark.parametrize(
    "body",
    [
        "Hi team,\n\nThanks!\n\nmy order never came\nplease refund it",
        "The log:\n--\nout of memory\n-- \nSales team",
        "Web form\n\nFrom: A <a@example.org>\nDate: 2024-01-01 09:00\nSubject: Late\n\nIt is late.",
        "I ran this:\n> make install\nand it failed.",
        "On 3 March at 9:00 the courier wrote:\nwe lost the parcel",
    ],
)
def test_new_message_is_not_truncated(read_message, body):
    assert read_message(build_mail(body)).split() == ["Heading", *body.split()]


@pytest.mark.parametrize(
    ("subject", "subtype", "body"),
    [
        ("Hi", "plain", f"FYI\n\n----- Forwarded message -----\n{HEADER}\n\nonly copy"),
        ("Hi", "plain", "FYI\n\n> Begin forwarded message:\n>\n> only copy"),
        ("WG: Hi", "plain", f"FYI\n\n-----Original Message-----\n{HEADER}\n\nonly copy"),
        ("[EXT] FW: Re: Hi", "plain", f"FYI\n\n{HEADER}\n\nonly copy"),
        ("Fwd: Hi", "html", '<p>FYI</p><blockquote type="cite">only copy</blockquote>'),
        ("Hi", "html", '<p>FYI</p><div class="gmail_quote">--- Forwarded message ---<p>only copy'),
        ("Hi", "html", "<p>The error says</p><blockquote>only copy</blockquote>"),
        ("Re: Hi", "plain", f"{ATTRIBUTION}\n> only copy"),
        ("Re: Hi", "plain", f"{HEADER}\n\nonly copy"),
        ("Re: Hi", "plain", f"Answers inline.\n\n{HEADER}\n\nWhich one? only copy"),
        ("Re: Hi", "plain", f"Hello\n{ATTRIBUTION}\n> Which?\nonly copy\n> When?\nToday"),
        ("Re: Hi", "plain", "My trip\nFrom: Oslo\nTo: Rome\nDate: 2024-01-01 09:00\nonly copy"),
        (
            "Re: Hi",
            "html",
            '<p>Hi<div class="gmail_quote"><blockquote>Which?</blockquote>only copy',
        ),
    ],
)
def test_only_copy_of_a_text_is_retained(read_message, subject, subtype, body):
    text = read_message(build_mail(body, {"Subject": subject}, subtype=subtype))
    assert "only copy" in text
    assert "Sent: Monday" not in text


@pytest.mark.parametrize("headers", [{"In-Reply-To": "<1@example.org>"}, {}])
@pytest.mark.parametrize("sender", ["Support <s@example.org>", "Support"])
@pytest.mark.parametrize(
    ("recipient", "is_forward"),
    [("Sales <b@example.org>", True), ("Support <S@example.org>", False)],
)
def test_recipient_identifies_forward_without_prefix(
    read_message, headers, sender, recipient, is_forward
):
    body = f"FYI\n\nFrom: {sender}\nSent: Monday\nTo: You\nSubject: RE: Hi\n\nembedded"
    text = read_message(build_mail(body, {"To": recipient, **headers}))
    assert ("embedded" in text) == is_forward


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([HEADER, ATTRIBUTION, "> old", "--", "", "From: A", "words"])),
    st.sampled_from(["new", "reply", "forward"]),
)
def test_first_line_is_always_retained(lines, kind):
    assert strip_quoted_replies("\n".join(["first", *lines]), kind).startswith("first")


@pytest.mark.parametrize(
    "headers",
    [
        "Content-Type: message/rfc822",
        "Content-Type: message/rfc822\nContent-Transfer-Encoding: base64",
        "Content-Type: application/octet-stream; name=a.eml\nContent-Transfer-Encoding: base64 ",
    ],
)
def test_attached_message_is_read(read_message, headers):
    attached = bytes(build_mail(BODY))
    payload = b64encode(attached) if "base64" in headers else attached
    start = "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nFYI\n--b\n"
    data = f"{start}Content-Disposition: attachment\n{headers}\n\n".encode() + payload + b"\n--b--"
    assert read_message(data) == f"FYI\n{TEXT}"


@pytest.mark.parametrize(
    ("plain_text", "html", "expected"),
    [
        ("This message needs a client that shows HTML.", "<p>It jams</p>", "It jams"),
        ("No text", "<p>The printer jams</p>", "The printer jams"),
        ("The printer jams", '<img src="a.png">', "The printer jams"),
        ("The printer jams daily", "<p>Footer</p>", "The printer jams daily\nFooter"),
    ],
)
def test_html_part_replaces_stub_plain_part(read_message, plain_text, html, expected):
    message = build_mail(plain_text)
    message.add_alternative(html, subtype="html")
    assert read_message(message) == f"Heading\n{expected}"


@pytest.mark.parametrize(("delsp", "expected"), [("yes", "overheats"), ("no", "over heats")])
def test_flowed_lines_are_joined(read_message, delsp, expected):
    headers = f"In-Reply-To: <1>\nContent-Type: text/plain; format=flowed; delsp={delsp}\n\n"
    data = f"{headers}> older \n> words \nIt over \nheats\n From now".replace("\n", "\r\n")
    assert read_message(data.encode()) == f"It {expected}\nFrom now"


@pytest.mark.parametrize("name", ["a.mbox", "Inbox"])
@pytest.mark.parametrize(
    "separator", [b"From \n", b"From  \r\n", b"From - Mon Jan 01 09:00:00 2024\n"]
)
def test_mbox_is_split_only_at_separators(tmp_path, name, separator):
    body = "Open\n\nFrom Mon to Fri at 09:00\nFrom \nnow\nFrom Oslo\nTo: Rome"
    path = write_file(tmp_path / name, (separator + bytes(build_mail(body))) * 3)
    assert [item.text.split() for item in read_items(path)] == [["Heading", *body.split()]] * 3


@pytest.mark.parametrize("name", ["a.mbox", "Inbox"])
@pytest.mark.parametrize("separator", [b"From \n", b"From - Mon Jan 01 09:00:00 2024\n"])
def test_mbox_with_cr_line_endings_is_split(tmp_path, name, separator):
    data = (separator + bytes(build_mail(BODY, cte="8bit"))).replace(b"\n", b"\r") * 3
    assert [item.text for item in read_items(write_file(tmp_path / name, data))] == [TEXT] * 3


def test_deleted_messages_are_ignored(tmp_path):
    statuses = ["0001", "0008", "1009", "0080"]
    messages = [build_mail(status, {"X-Mozilla-Status": status}) for status in statuses]
    write_file(tmp_path / "Inbox", build_mbox(messages))
    for flags in ("S", "ST"):
        write_file(tmp_path / f"cur/1700000000.M{flags}.host:2,{flags}", bytes(build_mail(flags)))
    assert {item.text.split()[1] for item in read_items(tmp_path)} == {"0001", "0080", "S"}


def test_content_ids_match_store_format_0001(tmp_path):
    messages = [
        build_mail("", {"Subject": "FYI"}),
        build_mail("FYI\nKind regards,\nSales", {"X-Mozilla-Status": "0008"}),
        build_mail(f"FYI\n----- Forwarded message -----\n{HEADER}\n\n{BODY}"),
        build_mail("<p>FYI</p><blockquote>more</blockquote>", subtype="html"),
    ]
    digest = blake2b(b"FYI", digest_size=8).hexdigest()
    _, *ids = read_texts(read_items(write_file(tmp_path / "a.mbox", build_mbox(messages))))
    assert ids == [f"a.mbox#{digest}-2", f"a.mbox#{digest}-3"]


def test_mbox_yields_one_document_per_message(tmp_path):
    messages = [
        build_mail("First\n>From here on", {"Message-ID": "<1@example.org>"}),
        b"Content-Type: text/plain; charset=martian\n\nSecond\n",
        build_mail("Third\n\nFrom now on"),
    ]
    first, skip, third = read_items(write_file(tmp_path / "in.mbox", build_mbox(messages)))
    assert (first.id, first.text) == ("in.mbox#1@example.org", "Heading\nFirst\nFrom here on")
    assert (skip.location, skip.unreadable) == ("message 2", True)
    assert third.text == "Heading\nThird\n\nFrom now on"


@pytest.mark.parametrize("name", ["Inbox", "INBOX.mbox/mbox"])
def test_mbox_without_suffix_is_detected(tmp_path, name):
    write_file(tmp_path / name, build_mbox([build_mail("First"), build_mail("Second")]))
    assert list(read_texts(read_items(tmp_path)).values()) == ["Heading\nFirst", "Heading\nSecond"]


def test_message_without_suffix_is_detected(tmp_path):
    assert read_texts(read_items(write_file(tmp_path / "17", bytes(build_mail(BODY))))) == {
        "17": TEXT
    }


@pytest.mark.parametrize("name", ["new/{}", "cur/{}:2,RS"])
def test_maildir_id_excludes_subdirectory_and_flags(tmp_path, name):
    unique_name = "1700000000.M1P2.mail.example.org"
    write_file(tmp_path / "ann" / name.format(unique_name), bytes(build_mail(BODY)))
    write_file(tmp_path / "new/1700000000.scan.pdf", build_pdf(["No mail"]))
    assert read_texts(read_items(tmp_path)) == {
        f"ann/{unique_name}": TEXT,
        "new/1700000000.scan.pdf": "No mail",
    }


def test_memo_without_suffix_is_read_as_text(tmp_path):
    memo = "From: Ann\nSubject: Printers\n\nThey jam."
    assert read_texts(read_items(write_file(tmp_path / "memo", memo))) == {"memo": memo}
