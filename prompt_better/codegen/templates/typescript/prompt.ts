export interface ChatMessage {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface NamedSchema {
  name: string;
  strict: boolean;
  schema: JsonSchema;
}

export interface Sampling {
  temperature?: number;
  top_p?: number;
  top_k?: number;
  max_tokens?: number;
}

/** The body of `POST /chat/completions`, less the model's name. */
export interface ChatRequest extends Sampling {
  messages: ChatMessage[];
  response_format?: { type: "json_schema"; json_schema: NamedSchema };
  stop?: string[];
}

export type PromptErrorKind =
  | "invalidInput"
  | "invalidReply"
  | "cutOff"
  | "refusal"
  | "server"
  | "unreachable";

export class PromptError extends Error {
  override readonly name = "PromptError";
  readonly kind: PromptErrorKind;
  /** The HTTP status, if the kind is `server`. */
  readonly status: number | undefined;

  constructor(kind: PromptErrorKind, message: string, status?: number) {
    super(message);
    this.kind = kind;
    this.status = status;
  }
}

export class GeneratedPrompt<Input, Output> {
  readonly promptName: string;
  /** The same as in the report that measured this prompt. */
  readonly fingerprint: string;
  private readonly text: string;
  private loaded: Definition | undefined;

  constructor(written: { promptName: string; fingerprint: string; format1: string }) {
    this.promptName = written.promptName;
    this.fingerprint = written.fingerprint;
    this.text = written.format1;
  }

  /** The JSON Schema that a reply has to follow, or null for plain text. */
  get schema(): JsonSchema | null {
    return structuredClone(this.definition.json.schema?.schema ?? null);
  }

  /** What `prompt-better render` prints, for any model client to send. */
  request(input: Input, history: readonly ChatMessage[] = []): ChatRequest {
    return this.definition.request(this.definition.values(input), history);
  }

  /** The model's text as a checked answer. */
  parse(reply: string, input: Input, history: readonly ChatMessage[] = []): Output {
    return this.definition.answer(reply, this.definition.values(input), history) as Output;
  }

  /** Sends `request` once, and gives the reply to `parse`. */
  async run(input: Input, options: RunOptions): Promise<Output> {
    const reply = await complete(this.request(input, options.history), options);
    return this.parse(reply, input, options.history);
  }

  private get definition(): Definition {
    return (this.loaded ??= new Definition(this.text));
  }
}
