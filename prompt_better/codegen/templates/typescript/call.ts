/** One input on its way to an answer. */
class Call<Output> {
  private readonly definition: Definition;
  private readonly values: Map<string, Value>;
  private readonly history: readonly ChatMessage[];
  private readonly opinion: Opinion | undefined;

  constructor(definition: Definition, input: unknown, history: readonly ChatMessage[] = []) {
    this.definition = definition;
    this.values = definition.values(input);
    this.history = history;
    this.opinion = definition.opinion(this.values, history);
  }

  guess(): Output | null {
    return this.opinion ? this.checked(this.opinion.alone) : null;
  }

  /** The result, if it takes no request. */
  sure(): PromptResult<Output> | null {
    const value = this.opinion?.isDecided ? this.guess() : null;
    return value === null ? null : { value, answeredBy: "guide" };
  }

  request(): ChatRequest {
    const request = this.definition.request(this.values, this.history);
    if (request.response_format) this.opinion?.narrow(request.response_format.json_schema.schema);
    return request;
  }

  result(reply: string): PromptResult<Output> {
    let said: Members;
    try {
      said = this.definition.answer(reply, this.values, this.history);
    } catch (error) {
      return this.standIn(error);
    }
    const weighed = this.opinion?.weighed(said) ?? said;
    const value = weighed === said || toJson(weighed) === toJson(said) ? null : this.checked(weighed);
    return value === null ? { value: said as Output, answeredBy: "student" } : { value, answeredBy: "both" };
  }

  /** The guide's answer in place of a reply that cannot be used. Any other error is thrown again. */
  standIn(error: unknown): PromptResult<Output> {
    const isUnusable = error instanceof PromptError && ["invalidReply", "cutOff", "refusal"].includes(error.kind);
    const value = isUnusable && this.opinion?.canStandIn ? this.guess() : null;
    if (value === null) throw error;
    return { value, answeredBy: "both" };
  }

  /** An output is read as a reply would be. Null if it would be refused. */
  private checked(output: Members): Output | null {
    const name = this.definition.json.text_output;
    const reply = name ? toText(own(output, name) ?? "") : toJson(output);
    try {
      return this.definition.answer(reply, this.values, this.history) as Output;
    } catch {
      return null;
    }
  }
}
