"""TOML and YAML prompts, and inputs on which generated code has to equal the renderer."""

import json
import random

from prompt_better.formats import dumps_spec, loads_spec
from prompt_better.spec import Demo, Demos, Layout
from tests.support.corpus import text as awkward_text
from tests.support.formats import toml

PARTIALS = {
    "_parts/tone.j2": "{% set mood = 'calm' %}\nStay {{ mood }}{% if vip %}, and warm{% endif %}.\n",
    "_parts/item.j2": "  - {{ item.name | trim }} x{{ item.qty }}{{ ' (' ~ item.note ~ ')' if item.note }}\n\n",
}
CASES_EACH = 40
_WORDS = [
    "",
    " ",
    "ΟΔΟΣ Σ",
    "straße",
    "it's",
    "a'\"b\\",
    "\x1f x\xa0",
    "e\u0301",
    "é",
    "\U0001f44d\u200d\n",
]
_NUMBERS = [0.0, -0.0, 3.0, 0.1, 1e-5, 1e15, 9.1e15, 1e16, -2.5]
_MOMENTS = ["2026-07-24T09:30:00", "2026-07-24T09:30:00Z", "2026-07-24T09:30:00.250000+02:00"]

_ITEM = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "qty": {"type": "integer"},
        "note": {"type": "string"},
    },
    "required": ["name", "qty"],
}
_ORDER = {
    "messages": [
        {
            "system": "You sort orders.\n{% include '_parts/tone.j2' %}\n{{ mood | default('') }}  \n"
        },
        "An example?",
        {"assistant": "An answer."},
        {"user": "{% if vip %}First class.{% endif %}"},
        """{% for item in items %}
{% if loop.first %}{{ loop.length }} items:
{% endif %}
{{ loop.index }}/{{ loop.index0 + 1 }}{% include '_parts/item.j2' %}
{% else %}
Nothing.
{% endfor %}
{% if total > 2 and not vip %}big{% elif total <= 0.1 or tone == 'dry' %}small{% else %}{{ total - 1 }}{% endif %}

{{ tone | upper }} {{ total }} {{ vip }} {{ remark }} {{ remark is none }} {{ remark | default('-', true) | lower }}
{{ items[-1].name if items }} {{ 'a' in (remark or '') }} {{ tone not in ['dry', 1] }} {{ items }} {{ rate }} {{ due }}""",
    ],
    "input_schema": {
        "properties": {
            "items": {"type": "array", "items": _ITEM},
            "total": {"type": "number"},
            "vip": {"type": "boolean", "default": False},
            "tone": {"enum": ["dry", "warm"], "default": "warm"},
            "remark": {"type": "string"},
            "rate": {"type": "number", "default": 3},
            "due": {"type": "string", "format": "date-time"},
        },
        "required": ["items", "total"],
    },
    "output_schema": {
        "type": "object",
        "properties": {"reply": {"type": "string", "description": "What to say."}},
        "required": ["reply"],
    },
}
_LOOSE = {
    "template": """Describe this.
{% set count = anything | length %}
{% for key, value in table.items() %}{{ key }}={{ value }}{{ '; ' if not loop.last }}{% set count = 0 %}{% endfor %}

{{ count }} {{ anything | join('|') }} {{ anything | first | default('none') }} {{ table }} {{ table['a'] is defined }}
{% if extra is defined %}{{ extra | string | length }} {{ extra >= 'e' }} {{ extra != 'é' }} {{ extra + '!' }}{% endif %}"""
}
_KINDS = {
    "s": "str",
    "n": "int",
    "f": "float",
    "b": "bool",
    "day": "date",
    "at": "datetime",
    "tags": "list[str]",
    "days": "list[date]",
    "data": "dict",
}
_TYPED = "{{s}} {{s|repr}} {{s|json}} {{n}} {{f}} {{f|json}} {{b}} {{b|json}} {{day}} {{day|json}}\n{{at}} {{at|json}} {{tags}} {{tags|str}} {{tags|json}} {{days}} {{data}} {{data|repr}} {% x %}"


def _word(rng):
    return rng.choice([rng.choice(_WORDS), awkward_text(rng)])


def _data(rng, depth=2):
    if depth and rng.random() < 0.4:
        return rng.choice([_list, _table])(rng, depth - 1)
    return rng.choice([None, True, -7, rng.choice(_NUMBERS), _word(rng)])


def _list(rng, depth=1):
    return [_data(rng, depth) for _ in range(rng.randrange(3))]


def _table(rng, depth=1):
    return {key: _data(rng, depth) for key in rng.sample(["a", "b'", "ü"], rng.randrange(3))}


def _some(rng, **values):
    return {name: value for name, value in values.items() if rng.random() < 0.6}


def _order(rng):
    items = [
        {"name": _word(rng), "qty": rng.randrange(9)} | _some(rng, note=_word(rng))
        for _ in range(rng.randrange(3))
    ]
    return {"items": items, "total": rng.choice(_NUMBERS)} | _some(
        rng, vip=True, tone="dry", remark=_word(rng), due="2026-07-24T09:30:00.000+00:00"
    )


def _loose(rng):
    return {"anything": rng.choice([_list, _table, _word])(rng), "table": _table(rng)} | _some(
        rng, extra=_word(rng)
    )


def _typed(rng):
    values = {
        "s": _word(rng),
        "n": rng.randrange(-5, 5),
        "f": rng.choice(_NUMBERS),
        "b": rng.random() < 0.5,
    }
    values |= {
        "day": "2024-02-29",
        "at": rng.choice(_MOMENTS),
        "days": ["2026-07-24"] * rng.randrange(3),
    }
    return values | {"tags": [_word(rng) for _ in range(rng.randrange(3))], "data": _table(rng)}


def _yaml(keys):
    return "yaml", json.dumps({"name": "Pets", "description": "d"} | keys)


_PROMPTS = [
    (*_yaml(_ORDER), _order, {"reply": "Fine."}, None),
    (*_yaml(_ORDER), _order, {"reply": "Fine."}, Layout(instructions="user")),
    (*_yaml(_LOOSE), _loose, {"text": 'A "thing".'}, None),
    (*_yaml(_LOOSE), _loose, {"text": "A thing."}, Layout()),
    ("toml", toml(user=_TYPED, variables=_KINDS.items()), _typed, {"text": "Noted."}, None),
    (
        "toml",
        toml("BigInt", _TYPED, _KINDS.items()),
        _typed,
        {"value": 7},
        Layout(instructions="user"),
    ),
]


def write_partials(root):
    for name, text in PARTIALS.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


def authored_corpus(root):
    """Each prompt with its inputs and its answer. Those with a layout have demos too."""
    write_partials(root)
    rng, found = random.Random(5), []
    for number, (kind, text, inputs, output, layout) in enumerate(_PROMPTS):
        spec = loads_spec(text, kind, root=root).replace(name=f"Authored{number}")
        cases = [inputs(rng) for _ in range(CASES_EACH)]
        if layout:
            demos = [Demo(inputs=spec.read_inputs(case), output=output) for case in cases[:8]]
            spec = spec.replace(layout=layout, demos=Demos.of(demos[:2], demos[2:], 2))
        found.append((loads_spec(dumps_spec(spec), kind, root=root), cases, output))
    return found
