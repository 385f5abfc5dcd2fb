// A template's operations, with the meaning that they have in Python.

const OPERATIONS: Record<string, (...values: Value[]) => Value | undefined> = {
  list: (...values) => values,
  get: element,
  concat: (...values) => values.map(pythonText).join(""),
  paragraphs: (...texts) => texts.map(toText).filter(Boolean).join("\n\n"),
  csv: (value) => (Array.isArray(value) ? value : unfit(value, "csv")).map(pythonText).join(", "),
  not: (value) => !isTruthy(value),
  eq: isEqual,
  ne: (a, b) => !isEqual(a, b),
  in: (part, whole) => holds(whole, part),
  notin: (part, whole) => !holds(whole, part),
  lt: precedes,
  gt: (a, b) => precedes(b, a),
  lteq: (a, b) => !precedes(b, a),
  gteq: (a, b) => !precedes(a, b),
  add: (a, b) => added(a, b, 1),
  subtract: (a, b) => added(a, b, -1),
  length: (value) => BigInt(elements(value).length),
  first: (value) => elements(value).at(0),
  last: (value) => elements(value).at(-1),
  join: (value, gap) => elements(value).map(pythonText).join(pythonText(gap)),
  items: (value) => (isObject(value) ? Object.entries(value) : unfit(value, "items()")),
  upper: (value) => pythonText(value).toUpperCase(),
  lower: (value) => pythonText(value).toLowerCase(),
  trim: (value) => trimmedEnd(pythonText(value)).replace(LEADING_SPACE, ""),
  repr: pythonRepr,
  json: pythonJson,
  moment: (value, gap) => toText(value).replace("T", toText(gap)).replace("Z", "+00:00"),
};

function operate(name: string, values: Value[]): Value | undefined {
  const operation = own(OPERATIONS, name);
  if (!operation) throw new Error(`PromptRuntime.ts lacks the operation ${name}. Generate it again.`);
  return operation(...values);
}

function unfit(value: Value, use: string): never {
  throw invalidInput(`the template cannot use ${toJson(value).slice(0, 60)} for ${use}`);
}

function isTruthy(value: Value): boolean {
  return value !== null && typeof value === "object" ? elements(value).length > 0 : Boolean(value);
}

/** What a loop goes over: items, keys or code points. */
function elements(value: Value): Value[] {
  if (Array.isArray(value) || typeof value === "string") return [...value];
  return isObject(value) ? Object.keys(value) : unfit(value, "a list");
}

function element(whole: Value, key: Value): Value | undefined {
  if (isObject(whole)) return typeof key === "string" && Object.hasOwn(whole, key) ? whole[key] : undefined;
  const isSequence = Array.isArray(whole) || typeof whole === "string";
  return isSequence && typeof key === "bigint" ? elements(whole).at(Number(key)) : undefined;
}

/** Python counts true as 1. */
function isAmount(value: Value): value is number | bigint | boolean {
  return ["number", "bigint", "boolean"].includes(typeof value);
}

function isEqual(a: Value, b: Value): boolean {
  if (isAmount(a) && isAmount(b)) return a == b;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, at) => isEqual(item, b[at] ?? null));
  }
  if (!isObject(a) || !isObject(b)) return a === b;
  const keys = Object.keys(a);
  const isShared = (key: string) => Object.hasOwn(b, key) && isEqual(own(a, key), own(b, key));
  return keys.length === Object.keys(b).length && keys.every(isShared);
}

function precedes(a: Value, b: Value): boolean {
  if (isAmount(a) && isAmount(b)) return a < b;
  if (typeof a !== "string" || typeof b !== "string") unfit(a, "a comparison");
  // JavaScript compares UTF-16 units, and Python code points.
  const sortable = (text: string) => Array.from(text, (point) => hexOf(point).padStart(6, "0")).join("");
  return sortable(a) < sortable(b);
}

function holds(whole: Value, part: Value): boolean {
  if (typeof whole !== "string") return elements(whole).some((item) => isEqual(item, part));
  return typeof part === "string" ? whole.includes(part) : unfit(part, "a search in text");
}

function added(a: Value, b: Value, sign: 1 | -1): Value {
  if (isAmount(a) && isAmount(b)) {
    if (typeof a === "number" || typeof b === "number") return Number(a) + sign * Number(b);
    return BigInt(a) + BigInt(sign) * BigInt(b);
  }
  if (sign > 0 && typeof a === "string" && typeof b === "string") return a + b;
  return sign > 0 && Array.isArray(a) && Array.isArray(b) ? [...a, ...b] : unfit(a, "arithmetic");
}
