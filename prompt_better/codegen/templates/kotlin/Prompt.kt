/** An enum whose values the model knows by their labels. */
interface PromptLabel {
    val label: String
}

enum class ChatRole(override val label: String) : PromptLabel {
    SYSTEM("system"),
    USER("user"),
    ASSISTANT("assistant"),
}

data class ChatMessage(val role: ChatRole, val content: String)

/** What `prompt-better render` prints, for any model client to send. */
class ChatRequest internal constructor(
    val messages: List<ChatMessage>,
    /** The JSON Schema that the reply has to follow, or null for plain text. */
    val schema: String?,
    val temperature: Double?,
    val topP: Double?,
    val topK: Int?,
    val maxTokens: Int?,
    val stop: List<String>,
    private val namedSchema: Any?,
) {
    /** The body of `POST /chat/completions` on an OpenAI-style endpoint. */
    fun body(model: String): String =
        toJson(
            mapOf(
                "model" to model.ifEmpty { null },
                "messages" to messages.map { mapOf("role" to it.role.label, "content" to it.content) },
                "response_format" to namedSchema?.let { mapOf("type" to "json_schema", "json_schema" to it) },
                "temperature" to temperature,
                "top_p" to topP,
                "top_k" to topK,
                "max_tokens" to maxTokens,
                "stop" to stop.ifEmpty { null },
            ).filterValues { it != null }
        )
}

sealed class PromptException(message: String) : RuntimeException(message) {
    class InvalidInput(reason: String) : PromptException("The input is not valid: $reason.")

    class InvalidReply(reason: String) : PromptException("The reply breaks the schema: $reason.")
}

/** The companion of a generated answer. It is safe to share between threads. */
abstract class GeneratedPrompt<Input, Output>(
    val promptName: String,
    /** The same as in the report that measured this prompt. */
    val fingerprint: String,
    format1: String,
    private val write: (Input) -> Map<String, Any?>,
    private val read: (Any?) -> Output,
) {
    private val definition by lazy { Definition(format1) }

    /** The JSON Schema that a reply has to follow, or null for plain text. */
    val schema: String?
        get() = definition.schema

    /** Chooses the demos and fills in the template. Throws [PromptException.InvalidInput]. */
    fun request(input: Input, history: List<ChatMessage> = emptyList()): ChatRequest =
        checkingInput { definition.request(values(input), history) }

    /** The model's text as a checked answer. Throws [PromptException.InvalidReply]. */
    fun parse(reply: String, input: Input, history: List<ChatMessage> = emptyList()): Output =
        answer(input, history) { definition.parsed(reply) }

    /** [parse], for a reply that a client has already decoded into maps and lists. */
    fun check(reply: Map<String, Any?>, input: Input, history: List<ChatMessage> = emptyList()): Output =
        answer(input, history) { reply }

    /** [request], then `ask`, which may suspend, then [parse]. */
    inline fun run(
        input: Input,
        history: List<ChatMessage> = emptyList(),
        ask: (ChatRequest) -> String,
    ): Output = parse(ask(request(input, history)), input, history)

    private fun values(input: Input) = checkingInput { definition.values(write(input)) }

    private fun <Result> checkingInput(step: () -> Result): Result =
        try {
            step()
        } catch (mismatch: Mismatch) {
            throw PromptException.InvalidInput(mismatch.message)
        }

    private fun answer(input: Input, history: List<ChatMessage>, reply: () -> Any?) =
        try {
            read(definition.answer(reply(), values(input), history))
        } catch (mismatch: Mismatch) {
            throw PromptException.InvalidReply(mismatch.message)
        }
}
