interface Demo {
  key: string;
  turns: [ChatMessage["role"], string][];
  facets?: string[];
}

interface Format1 {
  schema: NamedSchema;
  sampling: Sampling & { stop_sequences?: string[] };
  system: string;
  user: Part[];
  fallback: string;
  inputs: { name: string; schema: JsonSchema; default?: unknown }[];
  quoted: string[];
  nearest: number;
  vote: number;
  fixed: Demo[];
  pool: Demo[];
}

const INPUTS = new Checker(BigInt, invalidInput);
const REPLIES = new Checker(Number, invalidReply);

function invalidInput(problem: string): PromptError {
  return new PromptError("invalidInput", `The input is not valid: ${problem}.`);
}

function invalidReply(problem: string): PromptError {
  return new PromptError("invalidReply", `The reply breaks the schema: ${problem}.`);
}

/** A prompt as `prompt-better generate` wrote it: all that turns inputs into the measured request. */
class Definition {
  readonly json: Format1;
  private readonly index: NearestIndex;

  constructor(text: string) {
    this.json = JSON.parse(text) as Format1;
    this.index = new NearestIndex(this.json.pool);
  }

  /** The inputs that have a value, in declared order, checked, with their defaults. */
  values(given: unknown): Map<string, Value> {
    if (!isObject(given)) throw invalidInput(`it should be an object, not ${describe(given)}`);
    const values = new Map<string, Value>();
    for (const { name, schema, default: fallback = null } of this.json.inputs) {
      const value = INPUTS.checked(schema, own(given, name) ?? fallback, name);
      if (value !== null) values.set(name, value);
    }
    return values;
  }

  request(values: Map<string, Value>, history: readonly ChatMessage[]): ChatRequest {
    const { system, user, fallback, schema, sampling } = this.json;
    const turns: Demo["turns"] = system ? [["system", system]] : [];
    turns.push(...this.demos(keyOf(values, history)).flatMap((demo) => demo.turns));
    for (const { role, content } of history) turns.push([role, content]);
    const text = filled(user, values);
    if (text || history.at(-1)?.role !== "user") turns.push(["user", text || fallback]);
    const { stop_sequences: stop = [], ...options } = sampling;
    return {
      messages: turns.map(([role, content]) => ({ role, content })),
      response_format: { type: "json_schema", json_schema: structuredClone(schema) },
      ...options,
      ...(stop.length ? { stop: [...stop] } : {}),
    };
  }

  /** The reply, checked, and without `quoted` values that are not in the inputs. */
  answer(reply: string, values: Map<string, Value>, history: readonly ChatMessage[]): unknown {
    const answer = REPLIES.checked(this.json.schema.schema, parsed(reply), "$") as Members;
    const source = keyOf(values, history);
    const isQuote = (value: Value) =>
      typeof value === "string" && fold(value) !== "" && source.includes(fold(value));
    for (const name of this.json.quoted) {
      const value = own(answer, name);
      answer[name] = Array.isArray(value) ? value.filter(isQuote) : isQuote(value) ? value : null;
    }
    return answer;
  }

  /** A demo with the same input would give the answer away. */
  private demos(key: string): Demo[] {
    const { fixed, nearest, vote } = this.json;
    const others = fixed.filter((demo) => demo.key !== key);
    return [...others, ...this.index.nearest(key, nearest, vote).reverse()];
  }
}

function keyOf(values: Map<string, Value>, history: readonly ChatMessage[]): string {
  const texts = [...history.map((turn) => turn.content), ...Array.from(values.values(), toText)];
  return texts.map(fold).join("\n");
}

/** The reply's JSON, without a leading block of thinking or a code fence around the rest. */
function parsed(reply: string): unknown {
  const text = reply.replace(/^\s*<think>.*?<\/think>/s, "").trim();
  try {
    return JSON.parse(text.replace(/^```[a-zA-Z]*(.*)```$/s, "$1"));
  } catch {
    throw invalidReply("it is not JSON");
  }
}
