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

/** `GUIDE` if no request was sent, and `BOTH` if the guide changed the model's answer. */
enum class AnsweredBy { STUDENT, GUIDE, BOTH }

data class PromptResult<out Output>(val value: Output, val answeredBy: AnsweredBy)

/** The companion of a generated answer. It is safe to share between threads. */
abstract class GeneratedPrompt<Input, Output>(
    val promptName: String,
    /** The same as in the report that measured this prompt. */
    val fingerprint: String,
    format1: String,
    private val write: (Input) -> Map<String, Any?>,
    private val read: (Any?) -> Output,
    tables: (() -> String)? = null,
) {
    private val definition by lazy { Definition(format1, tables?.invoke()) }

    /** The JSON Schema that a reply has to follow, or null for plain text. */
    val schema: String?
        get() = definition.schema

    /** Chooses the demos and fills in the template. Throws [PromptException.InvalidInput]. */
    fun request(input: Input, history: List<ChatMessage> = emptyList()): ChatRequest =
        Call(input, history).request()

    /** The model's text as a checked answer, weighed with the guide's. Throws [PromptException.InvalidReply]. */
    fun parse(reply: String, input: Input, history: List<ChatMessage> = emptyList()): Output =
        Call(input, history).parse(reply).value

    /** [parse], for a reply that a client has already decoded into maps and lists. */
    fun check(reply: Map<String, Any?>, input: Input, history: List<ChatMessage> = emptyList()): Output =
        Call(input, history).result { reply }.value

    /** The guide's answer alone, sure or not. Null unless it answers every required output. */
    fun guess(input: Input, history: List<ChatMessage> = emptyList()): Output? = Call(input, history).guess()

    /** Whether [run] would send a request. If not, [guess] has the answer. */
    fun needsModel(input: Input, history: List<ChatMessage> = emptyList()): Boolean =
        Call(input, history).sure() == null

    /** Unless the guide is sure: [request], then `ask`, which may suspend, then [parse]. */
    inline fun run(
        input: Input,
        history: List<ChatMessage> = emptyList(),
        ask: (ChatRequest) -> String,
    ): Output = complete(input, history, ask).value

    /** [run], with who answered. */
    inline fun complete(
        input: Input,
        history: List<ChatMessage> = emptyList(),
        ask: (ChatRequest) -> String,
    ): PromptResult<Output> = Call(input, history).let { it.sure() ?: it.parse(ask(it.request())) }

    /** One input on its way to an answer. */
    @PublishedApi
    internal inner class Call(input: Input, private val history: List<ChatMessage>) {
        private val values = checkingInput { definition.values(write(input)) }
        private val opinion = definition.opinion(values, history)

        fun guess(): Output? = opinion?.alone?.let(::accepted)

        /** The result, if it takes no request. */
        fun sure(): PromptResult<Output>? =
            if (opinion?.isDecided == true) guess()?.let { PromptResult(it, AnsweredBy.GUIDE) } else null

        fun request(): ChatRequest = checkingInput { definition.request(values, history, opinion) }

        fun parse(reply: String): PromptResult<Output> = result { definition.parsed(reply) }

        fun result(reply: () -> Any?): PromptResult<Output> {
            val said =
                try {
                    definition.answer(reply(), values, history)
                } catch (mismatch: Mismatch) {
                    val standIn = if (opinion?.canStandIn == true) guess() else null
                    return PromptResult(standIn ?: throw PromptException.InvalidReply(mismatch.message), AnsweredBy.BOTH)
                }
            val changed = opinion?.weighed(said)?.takeIf { it != said }?.let(::accepted)
            return PromptResult(changed ?: read(said), if (changed == null) AnsweredBy.STUDENT else AnsweredBy.BOTH)
        }

        private fun accepted(output: Map<*, *>) = definition.accepted(output, values, history)?.let(read)
    }

    private fun <Result> checkingInput(step: () -> Result): Result =
        try {
            step()
        } catch (mismatch: Mismatch) {
            throw PromptException.InvalidInput(mismatch.message)
        }
}
