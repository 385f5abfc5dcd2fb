/** JSON in which an integer is a `bigint`, since the model is shown 1e15 and 1e15.0 differently. */
type Value = null | boolean | bigint | number | string | Value[] | Members;
type Members = { [key: string]: Value };

/** In an input of no declared type, a whole number that the model is to see as `3.0`, not `3`. */
export class Float {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }
}

/** `JSON.parse`, except that `3.0` becomes a `Float`. */
function parseKeepingFloats(text: string): unknown {
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d+\.0)(?![\de])/g;
  const marked = text.replace(tokens, (token, whole) => (whole ? `{"\\u0000": ${whole}}` : token));
  return JSON.parse(marked, (_, value: unknown) =>
    isObject(value) && typeof value["\0"] === "number" ? new Float(value["\0"]) : value,
  );
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A field may be named `constructor`, which every object inherits. */
function own<Item>(object: Readonly<Record<string, Item>>, key: string): Item | null {
  return Object.hasOwn(object, key) ? (object[key] ?? null) : null;
}

/** One line as the model is shown it: `", "` and `": "`, real characters, and 3 for 3.0. */
function toJson(value: Value): string {
  const isWhole = typeof value === "number" && Number.isInteger(value) && Math.abs(value) < 1e15;
  return isWhole ? String(value) : spelled(value, toJson);
}

/** JSON, with `part` writing whatever a list or an object holds. */
function spelled(value: Value, part: (value: Value) => string): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "number") return spell(value);
  if (Array.isArray(value)) return `[${value.map(part).join(", ")}]`;
  if (!isObject(value)) return String(value);
  const members = Object.entries(value).map(([key, item]) => `${part(key)}: ${part(item)}`);
  return "{" + members.join(", ") + "}";
}

function toText(value: Value): string {
  return typeof value === "string" ? value : toJson(value);
}

/** As Python, whose spelling was measured, writes a number. */
function spell(number: number): string {
  if (number === 0) return Object.is(number, -0) ? "-0.0" : "0.0";
  if (Math.abs(number) < 1e-4 || Math.abs(number) >= 1e16) {
    return number.toExponential().replace(/([+-])(\d)$/, "$10$2");
  }
  return Number.isInteger(number) ? `${number}.0` : String(number);
}
