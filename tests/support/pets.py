"""A small task whose right answer a scripted student can work out."""

import random

from tests.support.scripted import demo_answers, question, whole_text

SOUNDS = {"dog": "barks", "cat": "purrs", "bird": "chirps"}
PLACES = ["garden", "kitchen", "attic", "porch", "cellar", "street", "barn", "office", "hall"]
MOODS = ["loudly", "softly", "often", "rarely", "gladly", "sadly", "twice", "again", "early"]

SPEC = {
    "name": "Pets",
    "instructions": {
        "prompt": "Name the animal.\n\nText: {{text}}",
        "context": [{"name": "text", "desc": "What was heard."}],
    },
    "outputs": [{"name": "label", "desc": "The animal.", "enum": list(SOUNDS)}],
    "config": {"temperature": 0, "max_tokens": 40},
}


def cases(count=60):
    settings = [(place, mood) for place in PLACES for mood in MOODS]
    random.Random(1).shuffle(settings)
    rows = [(label, *setting) for setting in settings for label in SOUNDS]
    return [
        {
            "id": f"c{number}",
            "inputs": {"text": f"It {SOUNDS[label]} {mood} in the {place}"},
            "reference_output": {"label": label},
            "ship": True,
        }
        for number, (label, place, mood) in enumerate(rows[:count])
    ]


def truth(body):
    return {"label": next(label for label, sound in SOUNDS.items() if sound in question(body))}


def needs_demos(body):
    return truth(body) if demo_answers(body) else {"label": "dog"}


def needs_the_word_listen(body):
    return truth(body) if "Listen" in whole_text(body) else {"label": "dog"}
