type Turn<Content = string> = [ChatMessage["role"], Content];

interface Demo {
  key: string;
  turns: Turn[];
  facets?: string[];
}

interface Format2 extends Script {
  schema: NamedSchema | null;
  sampling: Sampling & { stop_sequences?: string[] };
  inputs: { name: string; schema: JsonSchema | null; default?: unknown }[];
  quoted: string[];
  nearest: number;
  vote: number;
  window?: number;
  guide?: GuideRules;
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
  readonly json: Format2;
  private readonly index: NearestIndex;
  private readonly guesser: Guesser | undefined;

  constructor(text: string, tables: string | undefined) {
    this.guesser = tables === undefined ? undefined : new Guesser(tables);
    this.json = JSON.parse(text) as Format2;
    const { opening, question, inputs } = parseKeepingFloats(text) as Format2;
    Object.assign(this.json, { opening, question });
    this.json.inputs.forEach((input, at) => (input.default = inputs[at]?.default));
    this.index = new NearestIndex(this.json.pool);
  }

  /** The inputs that have a value, in declared order, checked, with their defaults. */
  values(given: unknown): Map<string, Value> {
    if (!isObject(given)) throw invalidInput(`it should be an object, not ${describe(given)}`);
    const values = new Map<string, Value>();
    for (const { name, schema, default: fallback = null } of this.json.inputs) {
      const found = own(given, name) ?? fallback;
      // A default is printed as the definition has it, whatever the type.
      const isTyped = schema && !(fallback !== null && own(given, name) === null);
      const value = isTyped ? INPUTS.checked(schema, found, name) : freeForm(found, name);
      if (value !== null) values.set(name, value);
    }
    return values;
  }

  opinion(values: Map<string, Value>, history: readonly ChatMessage[]): Opinion | undefined {
    return this.json.guide && this.guesser && new Opinion(this.json.guide, this.guesser, values, history);
  }

  request(values: Map<string, Value>, history: readonly ChatMessage[]): ChatRequest {
    const { schema, sampling } = this.json;
    const [opening, question] = scriptTurns(this.json, values, history);
    const closing = [...history.map(({ role, content }): Turn => [role, content]), ...question];
    const demos = this.lastThatFit(this.demos(keyOf(values, history)), [...opening, ...closing]);
    const turns = [...opening, ...demos.flatMap((demo) => demo.turns), ...closing];
    const { stop_sequences: stop = [], ...options } = sampling;
    return {
      messages: turns.map(([role, content]) => ({ role, content })),
      ...(schema && { response_format: { type: "json_schema", json_schema: structuredClone(schema) } }),
      ...options,
      ...(stop.length > 0 && { stop: [...stop] }),
    };
  }

  /** The reply, checked, and without `quoted` values that are not in the inputs. */
  answer(reply: string, values: Map<string, Value>, history: readonly ChatMessage[]): Members {
    const { schema } = this.json;
    const text = reply.replace(/^\s*<think>.*?<\/think>/s, "").trim();
    if (!text) throw invalidReply("it is empty");
    if (!schema) return { [this.json.text_output ?? "text"]: text };
    const answer = REPLIES.checked(schema.schema, parsed(text), "$") as Members;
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

  /** Demos give way from the front, since the nearest come last. */
  private lastThatFit(demos: Demo[], others: Turn[]): Demo[] {
    if (this.json.window === undefined) return demos;
    let room = this.json.window - tokensOf(others);
    return [...demos].reverse().filter((demo) => (room -= tokensOf(demo.turns)) >= 0).reverse();
  }
}

function tokensOf(turns: Turn[]): number {
  // Python counts a lone surrogate as one byte.
  const bytes = (text: string) => new TextEncoder().encode(text.replace(/\p{Cs}/gu, "?")).length;
  return turns.reduce((sum, [, content]) => sum + Math.floor(bytes(content) / 3) + 7, 0);
}

function keyOf(values: Map<string, Value>, history: readonly ChatMessage[]): string {
  const texts = [...history.map((turn) => turn.content), ...Array.from(values.values(), toText)];
  return texts.map(fold).join("\n");
}

/** JSON, which may be in a code fence. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^```[a-zA-Z]*(.*)```$/s, "$1"));
  } catch {
    throw invalidReply("it is not JSON");
  }
}
