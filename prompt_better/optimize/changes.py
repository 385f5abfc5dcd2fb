"""What differs between the original and the winner, in words."""

from __future__ import annotations

from prompt_better.spec import PromptSpec


def describe_changes(original: PromptSpec, winner: PromptSpec) -> list[str]:
    changes = []
    if winner.instructions.prompt != original.instructions.prompt:
        changes.append(f"Instructions: {winner.template.fixed}")
    if winner.demos != original.demos:
        demos = winner.demos
        parts = [f"{len(demos.fixed)} fixed"] if demos.fixed else []
        parts += [f"the {demos.nearest} nearest of {len(demos.pool)}"] if demos.pool else []
        changes.append(f"Demos: {' and '.join(parts) or 'none'}")
    if winner.layout != original.layout:
        described = "described" if winner.layout.describe_fields else "not described"
        changes.append(f"Layout: instructions as {winner.layout.instructions}, fields {described}")
    before = {field.name: field for field in original.outputs}
    for field in winner.outputs:
        if (old := before.get(field.name)) is None:
            changes.append(f"{field.name}: a new output, which is not scored")
            continue
        if field.desc != old.desc:
            changes.append(f"{field.name}: {field.desc}")
        if field.enum != old.enum:
            changes.append(f"{field.name}: now an enum of {', '.join(map(str, field.enum or []))}")
        if field.quoted != old.quoted:
            changes.append(f"{field.name}: a value that is not in the input is dropped")
    return changes
