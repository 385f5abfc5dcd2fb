// Reads one command a line as JSON, and answers each with a line that says what happened.
import { readFileSync } from "node:fs";
import { Float, PromptError } from "./Generated/PromptRuntime.js";
import { prompts } from "./app.js";

async function drive({ prompt: number, inputs, history, reply, endpoint, abortAfter }) {
  const prompt = prompts[number];
  if (endpoint) {
    const signal = abortAfter && AbortSignal.timeout(abortAfter);
    return { answer: await prompt.run(inputs, { ...endpoint, history, signal }) };
  }
  return {
    name: prompt.promptName,
    fingerprint: prompt.fingerprint,
    body: { model: "m", ...prompt.request(inputs, history) },
    answer: prompt.parse(reply, inputs, history),
  };
}

for (const line of readFileSync(0, "utf8").trimEnd().split("\n")) {
  const command = JSON.parse(line, (_, value) => (value?.$float === undefined ? value : new Float(value.$float)));
  const outcome = await drive(command).catch((error) => ({
    error: error instanceof PromptError ? error.kind : error.name,
    message: error.message,
    status: error.status,
  }));
  console.log(JSON.stringify(outcome));
}
