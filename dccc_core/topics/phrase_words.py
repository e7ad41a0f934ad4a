"""Word lists that restrict the phrases of topic names. They do not affect the clustering."""


def _parse_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Never part of a name, however typical of a topic they are.
GREETINGS = _parse_words("""
hi hello hey dear greetings thanks thank thx regards cheers sincerely kindly pls plz sorry
fw fwd cc wrote writes said says mr mrs ms sir madam ok okay yes yeah
hallo danke grüße grüßen geehrte geehrter bonjour merci cordialement hola gracias saludos
olá obrigado obrigada ciao grazie saluti groeten bedankt здравствуйте спасибо 你好 您好 谢谢
""")

# Words that say little about a subject. They lower the score of a phrase that they start or end.
GENERIC_WORDS = _parse_words("""
want wanted wants need needed needs like know tell told ask asked get got gets getting give
let make made go going gone went come came take takes taking happen happening work
works working comes long look keep keeps use used using try tried trying see think help
able possible way thing things people good best kind really well right further regarding
two three four five six seven eight nine ten hundred thousand couple first last next ago back
today tomorrow yesterday day days week weeks month months year years pm sent
monday tuesday wednesday thursday friday saturday sunday january february march april june
july august september october november december
""")

ADVERB_SUFFIXES = ("ately", "ally", "ently", "ectly", "ously")

# Nouns that complete a phrase ("connection issue"), but name nothing on their own.
GENERIC_NOUNS = _parse_words("""
issue issues problem problems question questions request requests information article method
paper study result results
""")

# The English stop words that may link two terms. Others, such as pronouns, start a new clause.
ENGLISH_NEGATIONS = _parse_words("not no isn't wasn't hasn't didn't doesn't won't")
ENGLISH_LINKS = ENGLISH_NEGATIONS | _parse_words(
    "a an the my me of for to by in on at with from into about is was"
)

# A run of content words that follows one of these is a noun phrase.
ENGLISH_NOUN_MARKERS = _parse_words(
    "a an the my your our their his her its this any some of for in on with from about"
)
