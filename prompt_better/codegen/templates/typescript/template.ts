type Part = { text: string } | { input: string } | { given: string; parts: Part[] } | { blocks: Part[][] };

/** A compiled template, filled in. */
function filled(parts: Part[], values: Map<string, Value>): string {
  return parts
    .map((part) => {
      if ("input" in part) return toText(values.get(part.input) ?? "");
      if ("given" in part) return values.has(part.given) ? filled(part.parts, values) : "";
      if ("text" in part) return part.text;
      return part.blocks.map((block) => filled(block, values)).filter(Boolean).join("\n\n");
    })
    .join("");
}
