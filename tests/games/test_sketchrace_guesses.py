"""What a line in the chat earns, and who gets to read it."""

import pytest

from salas.games.sketchrace import guesses
from salas.games.sketchrace.vocabulary import WORDS
from tests.games.scenes import guessing, say


def verdict(word, text):
    _, ana, ben, cai = guessing(word=word)
    say(ben, text)
    line = ("message", {"message": text, "name": "Ben"})
    if ben.view["state"]["solved"]:
        return "right"
    assert ana.take() == [line]
    if cai.take() == [line]:
        assert ben.take() == [line]
        return "wrong"
    assert cai.payloads("message")[-1]["name"] == "System"
    assert ben.payloads("message")[-1]["message"].startswith("So close")
    return "close"


def pairs(**lines):
    return [(word.replace("_", " "), text) for word, texts in lines.items() for text in texts]


RIGHT = [
    *pairs(
        arcoíris=["arco iris", "Arco-Iris", "¿arcoiris?"],
        ice_cream=["icecream", "ice-cream", "ICE_CREAM", "ice cream 🍦", "ice\u00a0cream..."],
        lápiz=["lápiz!", "¡¡lapiz!!", '"lápiz"', "lá\u00adpiz", "lapiz\u200b", "lápiz ✏️", "l a p i z"],
        piña=["PIÑA", "pin\u0303a"],
        ratón=["rato\u0301n", "\uff52aton"],
        muñeco_de_nieve=["muñecodenieve"],
    ),
    ("t-shirt", "tshirt"),
    ("jack-o'-lantern", "Jack O\u2019 Lantern"),
    ("❤️", "❤"),
    ("किताब", "किताब!"),
]
CLOSE = [
    *pairs(
        jirafa=["girafa", "jirrafa", "es una girafa", "jirafas", "jiraf", "jriafa"],
        giraffe=["girafe", "girrafe", "a giraff?"],
        ant=["ants", "an ant", "is it an a-n-t", "aaaant"],
        cama=["camas", "la cama", "kama", "camita"],
        vaca=["baca", "una baca", "vaquita"],
        hoja=["oja"],
        llave=["yabe"],
        lápiz=["lápices", "lapis"],
        ratón=["ratones", "ratoncito", "un ratoncillo", "ratoncitas"],
        ratoncito=["ratón"],
        mono=["moño", "monito"],
        moño=["mono"],
        piña=["pina", "piñita"],
        pez=["pececito"],
        flor=["florecita", "florcita"],
        sol=["solecito", "solcito", "solito"],
        nube=["nubecita", "nubecitas"],
        gato=["gatitos", "gatica", "gatita"],
        taza=["tacita"],
        hormiga=["hormiguita"],
        agua=["agüita"],
        árbol=["arbolito"],
        gafas=["gafitas"],
        muñeco_de_nieve=["un muñequito de nieve"],
        pig=["piggy", "piglet"],
        bird=["birdie"],
        knife=["knives"],
        cherry=["cherries"],
        grapes=["grape"],
        elephant=["elefant", "itsanelephant"],
        helicopter=["helecoptor"],
        ice_cream=["i like ice creem", "icecreams"],
        tomato=["tomate"],
    ),
    ("❤️", "a ❤ maybe"),
]
WRONG = [
    *pairs(
        ant=["elephant", "I want a hint", "plant", "antes", "and", "can't tell"],
        cama=["cámara", "casa", "camaleón"],
        cámara=["cama"],
        ear=["we are lost", "bear", "hear"],
        bee=["it could be", "be"],
        perro=["pero no sé"],
        pato=["gato", "zapato"],
        parrot=["carrot"],
        horse=["seahorse"],
        heart=["is the art done"],
        ice_cream=["ice", "???"],
    ),
    ("❤️", "!"),
    ("किताब", "कातिब"),
    ("かき", "かぎ"),
    ("van", "vanilla"),
]


@pytest.mark.parametrize(("word", "text"), RIGHT)
def test_spaces_punctuation_and_emoji_do_not_spoil_a_guess(word, text):
    assert verdict(word, text) == "right"


@pytest.mark.parametrize(("word", "text"), CLOSE)
def test_a_guess_that_would_tell_the_word_is_hidden(word, text):
    assert verdict(word, text) == "close"


@pytest.mark.parametrize(("word", "text"), WRONG)
def test_another_word_is_just_a_wrong_guess(word, text):
    assert verdict(word, text) == "wrong"


@pytest.mark.parametrize("vocabulary", WORDS.values(), ids=WORDS)
def test_one_offered_word_is_close_to_another_only_if_it_says_it(vocabulary):
    def neighbours(word):
        return (other for other in vocabulary if other != word and (other[1:3] in word or word in other))

    close = [
        (word, other) for word in vocabulary for other in neighbours(word) if guesses.is_close(other, word)
    ]
    assert [(word, other) for word, other in close if word not in other.split()] == []


@pytest.mark.parametrize(("word", "text"), [("jirafa", "girafa"), ("ant", "anthill"), ("❤️", "❤❤")])
def test_the_drawer_cannot_slip_the_word_past_the_filter(word, text):
    _, ana, ben = guessing(2, word=word)
    say(ana, text)
    assert (ana.take(), ben.take()) == ([("message", {"message": text, "name": "Ana"})], [])
