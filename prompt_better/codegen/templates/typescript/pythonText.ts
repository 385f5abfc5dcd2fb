// Values as Python writes them, because that is the text that was measured.

const LEADING_SPACE = /^[\p{White_Space}\x1c-\x1f]+/u;

function pythonText(value: Value): string {
  return typeof value === "string" ? value : pythonRepr(value);
}

function pythonRepr(value: Value): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  return typeof value === "string" ? quotedAsInPython(value) : spelled(value, pythonRepr);
}

function pythonJson(value: Value): string {
  return spelled(value, pythonJson);
}

/** A pattern anchored at the end would take quadratic time over a long run of spaces. */
function trimmedEnd(text: string): string {
  let end = text.length;
  while (end > 0 && LEADING_SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

function hexOf(point: string): string {
  return (point.codePointAt(0) ?? 0).toString(16);
}

function quotedAsInPython(text: string): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(/\\|(?! )[\p{C}\p{Z}]/gu, (point) => {
    if ("\\\n\r\t".includes(point)) return JSON.stringify(point).slice(1, -1);
    const digits = hexOf(point);
    if (digits.length <= 2) return `\\x${digits.padStart(2, "0")}`;
    return digits.length <= 4 ? `\\u${digits.padStart(4, "0")}` : `\\U${digits.padStart(8, "0")}`;
  });
  return mark + escaped.replaceAll(mark, `\\${mark}`) + mark;
}
