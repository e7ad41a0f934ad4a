"""The project's own stop words, and its corrections to the stopwords-iso lists."""

# Function words only. The usual English lists also hold "system", "interest" and "bill".
ENGLISH = """
a an the this that these those each every either neither another other others such same own
some any no none all both few many much more most less least several enough
i me my mine myself we us our ours ourselves you your yours yourself yourselves
he him his himself she her hers herself it its itself they them their theirs themselves
one ones someone somebody something anyone anybody anything everyone everybody everything
nobody nothing somewhere anywhere everywhere nowhere somehow anyway else
who whom whose which what when where why how whoever whatever whichever whenever wherever
am is are was were be been being have has had having do does did doing done
can cannot could may might must shall should will would ought
about above across after against along among amongst around as at before behind below beside
besides between beyond by despite down during except for from in into of off on onto out over
per since through throughout till to toward towards under until up upon via with within without
and or but nor so yet if unless because although though while whereas whether than
not very too also just only even still already again ever never always often sometimes once
here there then now thus hence therefore however otherwise instead rather quite almost perhaps
indeed moreover furthermore meanwhile nevertheless etc please
ll re ve
im ive youre theyre thats whats isnt arent wasnt werent hasnt havent hadnt dont doesnt didnt
cant couldnt wont wouldnt shouldnt
"""

# Nouns, verbs and adjectives that the stopwords-iso lists hold, but a topic may be about.
TOPIC_WORDS = {
    "arabic": """
        اطار اعادة الذاتي الوقت برس زيارة شخصا صباح قوة لقاء للامم لوكالة مساء مليار مليون نهاية عين
    """,
    "chinese": """
        人 人们 光 区 本地 当地 对比 替代 结果 开始 管 点 边 宁 巴 阿 儿 分 归 尔 腾 冲 离 望 朝 乘
        借 打 论
    """,
    "danish": "far mand lav stor store lille ny nyt",
    "dutch": "alias missen miss klaar gelijk onzeker vrij weer weg",
    "finnish": """
        aika aikaa ajan apu avun hitaasti nopeasti nopeammin nopeiten vaikea vaikean vaikeat
        vaiheessa vasen uusi uuden uudet uusia uutta pieni suuri tavoitteena yhteydessä yhteyteen
    """,
    "french": """
        bas beau cher chers chère chères direct directe dos droite début effet essai exterieur force
        gens haut maximale mince mine minimale mot naturel naturelle naturelles neuf nouveau
        nouveaux ouvert ouverte ouverts parle parlent parler parole passé personne personnes pièce
        plein pur pure rare rares rendre retour sein stop sujet suivre tardive valeur voie
    """,
    "german": """
        beispiel dasein ehrlich ei ende ernst gott gross grosse grossen grosser grosses groß große
        großen großer großes hoch jahr jahre jahren kleine kleinen kleiner kleines kurz lang leicht
        mahn mann mensch menschen mittel neue neuen offen ordnung recht rechte rechten rechter
        rechtes sache satt schlecht schluss startseite suche tag tage tagen teil tritt uhr wissen
        zeit
    """,
    "hindi": "घर वर्ग",
    "hungarian": "bal balra cikk cikkek cikkeket hiába jobbra lassan lehetőség nagy rosszul új",
    "italian": """
        anni anno ansa anticipo attesa caso cima citta città comprare conclusione consiglio cortesia
        doppio forza futuro generale gente giacche giorni giorno grande gruppo lato luogo male mesi
        miliardi milioni mondo nome nuovi nuovo ore paese parte peccato persone piedi pieno posto
        presa press registrazione scopo tempo titolo uomo visto vita
    """,
    "norwegian": "arbeid bruke folk lage lang makt navn part punkt rett start tid tilstand verdi",
    "polish": "kierunku nowe sposób",
    "portuguese": """
        ano anos apoio baixo caminho conselho corrente custa desligado dia direita dúvida estado
        falta forma grande grandes grupo hora horas iniciar inicio ligado local lugar maioria meses
        mês noite nome nova novas novo novos nível número obra parte pessoas poder ponto pontos
        posição povo questão relação sistema tempo tipo trabalhar trabalho valor viagem área
    """,
    "romanian": "acord fata frumos halbă mare noroc nou timp drept spate",
    "russian": """
        белый большой вернуться вечер взгляд вид вода война вопрос время времени главный глаз год
        года году голова голос город дверь дело день деньги дом дорога друг душа ждать жена женщина
        жизнь жить земля имя книга комната конец лицо любить люди маленький мать машина место
        минута мир мира москва народ новый нога ночь окно ответить отец писать плечо пол получить
        правда процентов путь работа работать ребенок решить россия рука русский свет сила слово
        случай советский старый стол сторона страна товарищ улица утро час часть человек
    """,
    "spanish": """
        acuerdo bajo cuenta día días embargo empleo estado estados final general grandes horas
        informe lugar mayor medio modo nueva nuevas nuevo nuevos pais parte poder sal tarde tiempo
        total trabaja trabajamos trabajan trabajar trabajas trabajo uso valor
    """,
    "swedish": """
        beslut beslutat dag dagar dagarna del delen hög höger långsam långsammare långsamt nummer
        rätt sex stor stora stort vänster
    """,
    "turkish": "çabuk iş kaynak milyar milyon yüz",
}

MISSING_WORDS = {
    "chinese": "没 没有 不能 不会 已经 应该 需要 为啥",
    "danish": "nogen sådan været blevet uden mellem hvilke hvilket disse vort",
    "german": "bitte hallo danke könnten hab mal",
    "italian": "degli nell quell",
    "norwegian": "blitt fikk får hos uten hvilket",
    # Character pairs, as that is how Japanese is counted: the commonest verb endings.
    "japanese": """
        ませ せん まし した して てい いま りま きま しま され れま れて でし くだ ださ さい
        すか すが った って のは のが のを ので のに には では とが あり たい たが てく でき をし
    """,
}
