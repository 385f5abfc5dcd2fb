// Reads one command a line as JSON, and answers each with a line that says what happened.
package driver

import corpus.runtime.*

/** A prompt, with the tests' own way from JSON to its input and from its answer back. */
class Driven<Input, Output>(
    val prompt: GeneratedPrompt<Input, Output>,
    val input: (Any?) -> Input,
    val output: (Output) -> Any?,
) {
    fun drive(command: Any?): Map<String, Any?> {
        val typed = input(command.member("inputs"))
        val history = command.member("history").items.map {
            ChatMessage(ChatRole.valueOf(toText(it.member("role")).uppercase()), toText(it.member("content")))
        }
        var body = ""
        val answer = prompt.run(typed, history) { request ->
            check(request.schema == prompt.schema)
            body = request.body("m")
            toText(command.member("reply"))
        }
        return mapOf(
            "name" to prompt.promptName,
            "fingerprint" to prompt.fingerprint,
            "body" to JsonParser(body).document(),
            "answer" to output(answer),
        )
    }
}

fun main() {
    for (line in generateSequence(::readlnOrNull)) {
        val command = JsonParser(line).document()
        val outcome =
            try {
                prompts[(command.member("prompt") as Long).toInt()].drive(command)
            } catch (error: PromptException) {
                val kind = error::class.simpleName?.replaceFirstChar { it.lowercase() }
                mapOf("error" to kind, "message" to error.message)
            }
        System.out.write((pythonJson(outcome) + "\n").encodeToByteArray())
    }
    System.out.flush()
}
