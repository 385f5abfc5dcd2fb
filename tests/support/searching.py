"""A scripted student and teacher that every optimizer can improve on."""

import json
import random

from tests.support import pets
from tests.support.scripted import demo_answers, teacher_saying, whole_text

OPTIMIZED = "prompts/Pets/results/optimized-prompt.json"
OPTIMIZERS = ["predict", "chain-of-thought", "miprov2", "gepa", "simba", "bootstrap"]


def learner(body):
    """Right once it has demos or the teacher's advice; reasons when asked to."""
    is_helped = demo_answers(body) or "Listen" in whole_text(body)
    is_lucky = body["temperature"] > 0.5 and random.random() < 0.5
    answer = pets.truth(body) if is_helped or is_lucky else {"label": "dog"}
    wanted = body["response_format"]["json_schema"]["schema"]["properties"]
    return {"reasoning": "I heard it."} | answer if "reasoning" in wanted else answer


def wise_teacher(body):
    if '"label"' in json.dumps(body.get("response_format", {})):
        return {"reasoning": "By its sound."} | pets.truth(body)
    return teacher_saying("Listen to the sound.")(body)


def texts_of(cases, ids):
    return [case["inputs"]["text"] for case in cases if case["id"] in ids]
