"""The pets task in the TOML and YAML formats."""

MODELS = """
from datetime import date
from typing import Literal
from pydantic import BaseModel, Field, field_validator

class Animal(BaseModel):
    label: Literal["dog", "cat", "bird"] = Field(description="The animal.")

class Visit(BaseModel):
    pet: str
    day: date
    weight: float = 4.5
    notes: list[str] = Field(default_factory=list)
    vet: str | None = None

    @field_validator("pet")
    @classmethod
    def is_capitalised(cls, pet):
        if not pet.istitle():
            raise ValueError("should start with a capital")
        return pet
"""

YAML = """\
# Who made that noise?
name: Pets
description: Names the animal.   # shown in lists
version: "1.0.0"
messages:
  - system: Name the animal.
  # The case comes last.
  - user: "Text: {{ text }}"
input_schema:
  text: str
output_schema:
  type: object
  properties:
    label: {type: string, description: The animal., enum: [dog, cat, bird]}
  required: [label]
"""


def toml(
    output="String",
    user="Text: {{text}}",
    variables=(("text", "string"),),
    more="",
    provider="settings",
):
    declared = "".join(
        f'\n[[variables]]\nname = "{name}"\ntype = "{kind}"\ndescription = "A value."\n'
        + "".join(f"{line}\n" for line in lines or ["required = true"])
        for name, kind, *lines in variables
    )
    return f"""\
# Who made that noise?
[metadata]
spec_version = "1.2"
name = "Pets"
description = "Names the animal."   # shown in lists
version = "1.0.0"
output = "{output}"

[llm_model]
provider = "{provider}"
name = "maker/small"

[prompt]
system = "Name the animal."
# The case comes last.
user = '''{user}'''
{declared}
{more}"""


def with_classes(project):
    """The modules' name is the same in every test, and so is their text."""
    project.write("pet_models.py", MODELS)
