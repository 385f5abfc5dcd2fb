"""A scripted teacher for each of our authoring prompts, and a student that obeys its wording."""

import json
import re
from itertools import count

from tests.support.scripted import question, whole_text

SOUNDS = {"cat": "purrs", "dog": "barks", "bird": "tweets"}
PLACES = [
    "under grandmother's kitchen table", "whenever heavy lorries pass", "beside frozen lakes in March",
    "if you open canned fish", "all through violin practice", "on top of warm laundry",
    "during thunderstorms at midnight", "behind twelve cardboard boxes", "while guests eat dessert",
    "near that rusty garden gate", "after its weekly bath", "from inside my suitcase",
    "until someone brings breakfast", "across both flooded meadows", "among purple sofa cushions",
    "before sunrise every Sunday",
]  # fmt: skip
GOAL = "Say which pet a note is about."
ANALYSIS = {
    "name": "pet sorter",
    "inputs": [{"name": "text", "description": "A note."}],
    "outputs": [{"name": "label", "description": "The pet.", "type": "choice", "labels": list(SOUNDS), "optional": False}],
    "rules": ["Go by the sound."],
}  # fmt: skip


def step(body):
    return body.get("response_format", {}).get("json_schema", {}).get("name")


def truth(body):
    return {"label": next((pet for pet, sound in SOUNDS.items() if sound in question(body)), "cat")}


def student(body):
    """It knows cats. It knows another pet only if the instruction or a demo names its sound."""
    label = truth(body)["label"]
    told = whole_text({"messages": body["messages"][:-1]})
    return {"label": label if SOUNDS[label] in told else "cat"}


class Teacher:
    """Each keyword replaces one step: with a reply, a list of replies in turn, or a function."""

    def __init__(self, **steps):
        self._numbers, self.steps = count(), steps

    def __call__(self, body):
        name = step(body)
        reply = self.steps.get(name, getattr(self, f"_{name}", self.steps.get("label", truth)))
        if isinstance(reply, list):
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        return reply(body) if callable(reply) else reply

    def _requirements(self, body):
        return ANALYSIS

    def _situations(self, body):
        return {"subjects": ["home", "garden"]}

    def _case(self, body):
        label = re.search(r"Write a text whose label is: (\w+)", question(body))[1]
        return {
            "input": {"text": f"It {SOUNDS[label]} {PLACES[next(self._numbers) % len(PLACES)]}"}
        }

    def _creator(self, body):
        if "mistake" in question(body):
            return {"instruction": "A dog barks, and a bird tweets."}
        return {"instruction": "Name the pet." if "short" in question(body) else "A dog barks."}

    def _merge(self, body):
        return {"instruction": "Name the pet. A dog barks."}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def case(text, label, **more):
    return {"inputs": {"text": text}, "reference_output": {"label": label}} | more


def toml_test(text, label):
    return f'\n[[tests]]\nvariable.text = "{text}"\nexpected_output = {{label = "{label}"}}\n'


def asked(model, name):
    return [body for body in model.requests if step(body) == name]
