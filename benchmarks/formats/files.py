"""The same prompts as TOML and as YAML. Each file of a folder differs, so no cache helps."""

from __future__ import annotations

from pathlib import Path

COUNT = 1000
SYSTEM = "You answer the customers of shop NUMBER. Be brief and kind, and promise nothing."
USER = "Customer: {{ name }}\nOrder: {{ order }}\n\n{{ message }}"
LOGIC = """{% if vip %}A long-standing customer.{% endif %}

{% for item in items %}
- {{ item | upper }}
{% endfor %}
"""
TOML = """[metadata]
spec_version = "1.2"
name = "reply_NUMBER"
description = "Answers a customer."
version = "1.0.0"
output = "String"

[llm_model]
provider = "openrouter"
name = "some/model"

[prompt]
system = "SYSTEM"
user = '''USER'''
""" + "".join(
    f'\n[[variables]]\nname = "{name}"\ntype = "{kind}"\nrequired = true\ndescription = "Given."\n'
    for name, kind in (("name", "string"), ("order", "integer"), ("message", "string"))
)
YAML = """name: reply_NUMBER
description: Answers a customer.
version: "1.0.0"
messages:
  - system: SYSTEM
  - user: |
      USER
input_schema:
  name: str
  order: int
  message: str
"""


def write_folders(root: Path) -> None:
    user = f"Shop NUMBER\n{USER}"
    texts = {
        "toml": TOML.replace("USER", user),
        "yaml": YAML.replace("USER", _indented(user)),
        "jinja": YAML.replace("USER", _indented(LOGIC + user)) + "  vip: bool\n  items: list\n",
    }
    for kind, text in texts.items():
        (root / kind).mkdir()
        for number in range(COUNT):
            path = root / kind / f"reply_{number}{'.prompt.toml' if kind == 'toml' else '.yaml'}"
            path.write_text(text.replace("SYSTEM", SYSTEM).replace("NUMBER", str(number)))


def _indented(text: str) -> str:
    return text.replace("\n", "\n      ")
