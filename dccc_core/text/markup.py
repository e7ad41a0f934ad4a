"""Text extraction from HTML pages, HTML mail and table cells."""

import re
from html import unescape
from itertools import accumulate
from typing import TYPE_CHECKING

from dccc_core.errors import InputError

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

MAX_HTML_DEPTH = 5_000

_CONTAINER_TAG = re.compile(r"<(/?)(?:div|section|article|blockquote|ul|ol|table|span)\b", re.I)
# `mail_ids` depends on this selector and on _BLOCKS: changing either changes document ids.
PAGE_BOILERPLATE = (
    "script, style, noscript, template, svg, iframe, select, button, nav, aside, [hidden], "
    "[role=navigation], [role=banner], [role=contentinfo], [role=menu], [role=menubar], "
    "[style*='display:none' i], [style*='display: none' i], "
    ":is(header, footer):not(article *, main *), "
    ":is(.nav, .navbar, .navigation, .menu, .breadcrumbs, #nav, #navigation, #menu):has(a)"
)
_BLOCKS = (
    "p, div, br, hr, li, dt, dd, tr, td, th, caption, pre, blockquote, h1, h2, h3, h4, h5, h6, "
    "section, article, main, header, footer, figcaption, address, summary, label, center"
)
_INVISIBLE = (
    "script, style, template, [hidden], [style*='display:none' i], [style*='display: none' i]"
)
_QUOTES = "blockquote, .yahoo_quoted"
_QUOTE_BOUNDARY = "\x1e"
# An opening tag alone, such as <div> or <script>, is more often mentioned than used as markup.
_HTML_TAG = re.compile(r"</(?:p|div|span|a|li|td|font|strong|em|h[1-6]|body|html)>|<br\s*/?>", re.I)
# A tag that is used as a word of a sentence, as in "after <br> tags".
_MENTIONED_TAG = re.compile(r"""(?<![^ `'"(“])<[^<>]+>(?= [^\W\dA-Z]|[`'")”?.,]|$)""")
_UNTERMINATED_TAG = re.compile(r"""<(?=[a-zA-Z][^<>"']*+(?:<|$))""")  # as in "a<b"
_TAG_NAME = re.compile(r"<(/?[a-z][^\s<>/]*)")
_OPTIONAL_END_TAGS = {
    *("br", "hr", "img", "wbr", "meta", "link", "col", "p", "li", "dt", "dd"),
    *("tr", "td", "th", "thead", "tbody", "html", "head", "body"),
}
# When unclosed, these elements hide or absorb all the text that follows them.
_RAW_TEXT_TAGS = {"script", "style", "textarea", "title", "iframe", "template", "xmp", "plaintext"}
_OPENING_TAG = re.compile(r"<([a-z][^\s<>/]*)(?=(\s+[\w:-]+=)?)", re.I)
# The semicolon is required, so that the URL query "?a=1&copy=2" is not decoded.
_ENTITY = re.compile(r"&#?\w{1,8};")
# Keyed by first character, because a substring test is much faster than a regex search.
_JIRA_MARKUP = {
    "{": re.compile(r"\{(color|code|noformat|panel|quote)(:[^{}\n]{0,200})?\}"),
    "[": re.compile(r"\[~[\w:.@-]{1,100}\]"),
    "!": re.compile(r"![^!|\n]{1,200}\.(png|jpe?g|gif)(\|[^!\n]{0,200})?!"),
}


def extract_cell_text(cell: str) -> str:
    """Return `cell` without HTML or Jira markup. The result never depends on other rows."""
    if "<" in cell and _is_html(cell):
        return extract_body_text(_escape_literal_tags(cell), "Its text", "script, style")
    if "&" in cell:
        # Helpdesks export entities even in plain text, where "quot" and "amp" would become terms.
        cell = _ENTITY.sub(lambda match: unescape(match[0]), cell.replace("&nbsp;", " "))
    for first_character, pattern in _JIRA_MARKUP.items():
        if first_character in cell:
            cell = pattern.sub(" ", cell)
    return cell


def extract_page_text(html: str, name: str) -> str | None:
    """Return the title and body text of a page, or None if it is a dccc report."""
    page = parse_html(html, name)
    if page.css_first("meta[name=generator][content=dccc]"):
        return None
    title = page.css_first("head > title")
    body = _render_body(page, PAGE_BOILERPLATE)
    return _normalize_whitespace(f"{title.text() if title else ''}\n{body}")


def extract_body_text(html: str, name: str, excluded_selector: str) -> str:
    """Return the body text of `html` without the elements that match `excluded_selector`."""
    return _normalize_whitespace(_render_body(parse_html(html, name), excluded_selector))


def extract_mail_text(html: str, name: str) -> str:
    """Return the visible text of an HTML mail, with "> " before quoted lines as in plain text."""
    html = html.replace(_QUOTE_BOUNDARY, " ")
    # Outside preformatted text, a newline in the source is rendered as a space.
    if not re.search(r"<pre\b|white-space: ?pre", html, re.I):
        html = html.replace("\n", " ")
    page = parse_html(html, name)
    for node in page.css(f":is({_QUOTES}):not(:is({_QUOTES}) *)"):
        node.insert_before(_QUOTE_BOUNDARY)
        node.insert_after(_QUOTE_BOUNDARY)
    sections = list(
        map(_normalize_whitespace, _render_body(page, _INVISIBLE).split(_QUOTE_BOUNDARY))
    )
    sections[1::2] = [text and "> " + text.replace("\n", "\n> ") for text in sections[1::2]]
    return "\n".join(filter(None, sections))


def _is_html(cell: str) -> bool:
    if cell.startswith("<") and cell.endswith(">") and "</" in cell:
        return bool(_HTML_TAG.search(cell))
    return any(not _MENTIONED_TAG.match(cell, tag.start()) for tag in _HTML_TAG.finditer(cell))


def _escape_literal_tags(cell: str) -> str:
    """Escape what the parser would discard as a tag: `List<String>`, `<a@b.org>`, `<script>`."""
    if "<!--" in cell and "-->" not in cell:
        cell = cell.replace("<!--", "&lt;!--")
    cell = _UNTERMINATED_TAG.sub("&lt;", cell)
    names = set(_TAG_NAME.findall(cell.lower()))
    literal_names = {
        name for name in names - _OPTIONAL_END_TAGS if name[0] != "/" and f"/{name}" not in names
    }
    if "script" in names and not cell.lstrip().startswith("<"):
        cell = re.sub("(?i)<(?=/?script)", "&lt;", cell)  # a code sample within prose

    def escape_tag(tag: re.Match[str]) -> str:
        name, has_attribute = tag[1].lower(), tag[2]
        is_literal = name in literal_names and (name in _RAW_TEXT_TAGS or not has_attribute)
        return f"&lt;{tag[1]}" if is_literal else tag[0]

    return _OPENING_TAG.sub(escape_tag, cell) if literal_names else cell


def parse_html(html: str, name: str) -> LexborHTMLParser:
    """Parse `html`, or raise InputError if it nests tags deeper than `MAX_HTML_DEPTH`."""
    from selectolax.lexbor import LexborHTMLParser

    # Parsing time is quadratic in the nesting depth.
    if html.count("<") > MAX_HTML_DEPTH:
        steps = (-1 if slash else 1 for slash in _CONTAINER_TAG.findall(html))
        if max(accumulate(steps), default=0) > MAX_HTML_DEPTH:
            raise InputError(
                f"{name} nests tags deeper than the limit of {MAX_HTML_DEPTH:,}. Save it as text."
            )
    return LexborHTMLParser(html)


def _render_body(page: LexborHTMLParser, excluded_selector: str) -> str:
    if (body := page.body) is None:
        return ""
    for node in reversed(body.css(excluded_selector)):
        if node.tag != "body":
            node.decompose(recursive=False)
    # Block elements separate words; inline elements, as in <b>W</b>ord, do not.
    for node in body.css(_BLOCKS):
        node.insert_before("\n")
        node.insert_after("\n")
    return body.text()


def _normalize_whitespace(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
