"""What counts as a word, in each script."""

import base64
import random
import unicodedata

import pytest
import regex

from dccc_core.text.chinese import to_simplified
from dccc_core.text.counts import TextSettings
from dccc_core.text.preprocess import count_words


def read(text, language="english", **settings):
    return count_words([text], TextSettings(language, **settings))


def list_words(text, language="english", **settings):
    return set(read(text, language, **settings).words)


@pytest.mark.parametrize(
    ("language", "sentence", "content", "inflections"),
    [
        ("arabic", "الكتاب في المكتبة", "الكتاب المكتبة", "الكتاب كتاب"),
        ("danish", "Pakken er ikke på lageret", "pakken lageret", "pakke pakken pakkerne"),
        ("dutch", "De levering van het pakket", "levering pakket", "levering leveringen"),
        ("english", "The interest on this bill", "interest bill", "battery batteries"),
        ("finnish", "Paketti ei ole varastossa", "paketti varastossa", "talo talossa talosta"),
        ("french", "Le retour de l’appareil qu'il a", "retour appareil", "livraison livraisons"),
        ("german", "Die Suche und der Preis", "suche preis", "Haus Häuser Hauses"),
        ("hungarian", "A csomag nem a raktárban van", "csomag raktárban", "csomag csomagok"),
        ("italian", "Il prezzo dell'acqua in città", "prezzo acqua città", "consegna consegne"),
        ("norwegian", "Pakken er ikke på lageret", "pakken lageret", "pakke pakken pakkene"),
        ("portuguese", "O sistema não tem bateria", "sistema bateria", "entrega entregas"),
        ("romanian", "Coletul și factura sunt aici", "coletul factura", "colet coletul"),
        ("russian", "Это не деньги, а работа", "деньги работа", "доставка доставки доставку"),
        ("spanish", "La cuenta de los clientes", "cuenta clientes", "entrega entregas"),
        ("swedish", "Paketet är inte på lagret", "paketet lagret", "faktura fakturor"),
    ],
)
def test_language_loses_its_function_words_and_inflections(
    language, sentence, content, inflections
):
    assert list_words(sentence, language) == set(content.split())
    assert len(read(inflections, language).terms) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++/c#, not ASP.NET or C++11", "c++ c# asp net"),
        ("salt+pepper #holiday mod_rewrite", "salt pepper holiday mod rewrite"),
        ("She won't say we’ve won John's 'prize'", "say won john prize"),
        ("mp3 x86 404 3.14 ٤٠٤ 😀 x", "mp3 x86"),
        ("battery\0charger\ud800cable", "battery charger cable"),
        (
            "de\u00adlivery ﬁle ＷＩＦＩ left\u00a0turn—signal",
            "delivery file wifi left turn signal",
        ),
        ("बैटरी की डिलीवरी।", "बैटरी डिलीवरी"),
        ("배터리 배송", "배터리 배송"),
        ("ΜΠΑΤΑΡΊΑ м'яч", "μπαταρία м'яч"),
        ("الْكِتَابُ الكتـــاب", "الكتاب"),
        ("我们的iPhone手机和银行贷款", "iphone 手机 银行贷款 银行 贷款"),
        ("カードの請求書です", "カー ード 請求 求書"),
        ("รถไฟ", "รถ ถไ ไฟ"),
    ],
)
def test_words_are_found_in_any_script_without_a_flag(text, expected):
    assert list_words(text) == set(expected.split())


def test_composed_and_decomposed_letters_are_one_word():
    shard = read(f"café CAFÉ {unicodedata.normalize('NFD', 'Café')}")
    assert shard.words == ["café"]
    assert shard.counts.sum() == 3


@pytest.mark.parametrize("language", ["turkish", "english"])
@pytest.mark.parametrize("pair", ["IŞIK ışık", "İZMİR izmir", "INTERNET internet"])
def test_turkish_capitals_match_their_small_letters(pair, language):
    assert len(read(pair, language).terms) == 1


def test_turkish_is_spelled_in_turkish_without_case_endings():
    assert list_words("IŞIK İzmir'den", "turkish") == {"ışık", "izmir"}


def test_traditional_chinese_shares_terms_with_simplified_and_keeps_its_spelling():
    traditional = read("這個電腦的價格", "chinese")
    assert traditional.terms == read("这个电脑的价格", "chinese").terms
    assert {"電腦", "價格"} <= set(traditional.words)
    assert "這個" not in traditional.words


def test_simplification_preserves_character_offsets():
    han = "".join(regex.findall(r"\p{Han}", "".join(map(chr, range(0x2E80, 0x32400)))))
    assert len(to_simplified(han)) == len(han) > 90_000
    assert to_simplified("乾燥的頭髮\n乾隆") == "干燥的头发\n乾隆"


def test_chinese_segmentation_is_independent_of_batch():
    texts = [
        "银行贷款利率",
        "iPhone手機壞了，怎麼辦",
        "",
        "配送が遅い",
        "中",
        "rates: 利率+汇率",
        "电脑\0价格",
    ]
    settings = TextSettings("english", phrases=True)
    together = count_words(texts, settings)
    for text, row in zip(texts, together.counts.toarray(), strict=True):
        alone = count_words([text], settings)
        expected = dict(zip(alone.terms, alone.counts.toarray()[0], strict=True))
        assert {term: n for term, n in zip(together.terms, row, strict=True) if n} == expected


def test_other_scripts_use_their_default_stemmer():
    assert len(read("доставка доставки", "english").terms) == 1
    assert len(read("battery batteries", "chinese").terms) == 1


def test_language_without_a_stemmer_keeps_whole_words():
    assert read("nie ma adres adresy", "polish").terms == ["adres", "adresy"]


def test_hashes_and_base64_are_not_words():
    encoded = base64.encodebytes(random.Random(0).randbytes(57 * 20)).decode()
    assert list_words(f"invoice 9f86d081884c7d65 {encoded} {'z' * 100}") == {"invoice"}


def test_long_compounds_are_words():
    assert list_words("Kraftfahrzeughaftpflichtversicherung", "german")


def test_minority_language_loses_its_stop_words_only_in_its_own_documents():
    texts = ["Der Akku war leer und die Lampe auch", "The war ended and the soldiers die"]
    shard = count_words(texts, TextSettings("english"))
    assert shard.take([0]).words == ["akku", "lampe", "leer"]
    assert shard.take([1]).words == ["die", "ended", "soldiers", "war"]


def test_one_foreign_stop_word_is_no_evidence():
    assert list_words("car insurance") == {"car", "insurance"}


def test_custom_stop_words_match_inflections_in_any_case():
    text = "Deliveries: ACME's delivery of batteries, 手机"
    assert list_words(text, stop_words=("Delivery", "acme", "手機")) == {"batteries"}


def test_phrases_span_no_stop_word_number_or_punctuation():
    found = list_words("Credit cards for online shops. Late 2 days, lost—parcel", phrases=True)
    assert {word for word in found if " " in word} == {"credit cards", "online shops"}


def test_chinese_phrases_join_whole_words_only():
    found = list_words("银行贷款利率", "chinese", phrases=True)
    assert {word for word in found if " " in word} == {"银行贷款 利率"}


def test_phrases_share_a_term_across_inflections_and_stay_in_their_document():
    shard = count_words(["credit card", "credit cards", ""], TextSettings("english", phrases=True))
    assert shard.terms == ["card", "credit", "credit card"]
    assert shard.counts.sum(axis=1).tolist() == [3, 3, 0]


@pytest.mark.parametrize("phrases", [False, True])
def test_identifiers_are_counted_whole_and_in_parts(phrases):
    actual = list_words("Call XMLHttpRequest.getUserID(), twice", phrases=phrases)
    expected = "call xmlhttprequest getuserid twice xml http request get user id"
    assert {word for word in actual if " " not in word} == set(expected.split())
    assert {word for word in actual if " " in word} <= {"call xmlhttprequest"}


def test_single_camel_case_word_is_not_split():
    assert list_words("PayPal refused my iPhone, PayPal") == {"paypal", "refused", "iphone"}


def test_custom_stop_word_leaves_no_identifier_parts():
    actual = list_words("PayPal HttpClient SqlClient", stop_words=("PayPal",))
    assert actual == {"httpclient", "sqlclient", "http", "sql", "client"}


def test_identifier_parts_stay_in_their_own_text():
    texts = ["", "HttpClient SqlClient", "PayPal", "", "FileStream's ReadAsync FileStream"]
    counted = count_words(texts, TextSettings("english"))
    for text, row in zip(texts, counted.counts.toarray(), strict=True):
        alone = read(text)
        expected = dict(zip(alone.words, alone.counts.toarray()[0], strict=True))
        assert {
            word: count for word, count in zip(counted.words, row, strict=True) if count
        } == expected
    assert counted.counts[4, counted.words.index("stream")] == 2
