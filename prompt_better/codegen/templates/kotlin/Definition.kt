/** A prompt as `prompt-better generate` wrote it: all that turns inputs into the measured request. */
internal class Definition(text: String) {
    private class Demo(json: Any?) {
        val key = toText(json.member("key"))
        val turns = json.member("turns").items.map { message(it.items[0], toText(it.items[1])) }
        val facets = json.member("facets").items
    }

    private val json = JsonParser(text).document()
    private val fixed = json.member("fixed").items.map(::Demo)
    private val pool = json.member("pool").items.map(::Demo)
    private val index = NearestIndex(pool.map { it.key }, pool.map { it.facets })
    private val shape = json.member("schema").member("schema")
    val schema = toJson(shape)

    /** The inputs that have a value, in declared order, checked, with their defaults. */
    fun values(given: Map<String, Any?>): Map<String, Any> = buildMap {
        for (input in json.member("inputs").items) {
            val name = toText(input.member("name"))
            val value = given[name] ?: input.member("default")
            checked(input.member("schema"), value, name)?.let { put(name, it) }
        }
    }

    fun request(values: Map<String, Any>, history: List<ChatMessage>): ChatRequest {
        val system = toText(json.member("system"))
        val text = filled(json.member("user"), values)
        val messages = buildList {
            if (system.isNotEmpty()) add(ChatMessage(ChatRole.SYSTEM, system))
            demos(key(values, history)).forEach { addAll(it.turns) }
            addAll(history)
            if (text.isNotEmpty() || history.lastOrNull()?.role != ChatRole.USER) {
                add(ChatMessage(ChatRole.USER, text.ifEmpty { toText(json.member("fallback")) }))
            }
        }
        val sampling = json.member("sampling")
        fun number(name: String) = sampling.member(name) as Number?
        return ChatRequest(
            messages,
            schema,
            temperature = number("temperature")?.toDouble(),
            topP = number("top_p")?.toDouble(),
            topK = number("top_k")?.toInt(),
            maxTokens = number("max_tokens")?.toInt(),
            stop = sampling.member("stop_sequences").items.map(::toText),
            namedSchema = json.member("schema"),
        )
    }

    /** The reply's JSON, without a leading block of thinking or a code fence around the rest. */
    fun parsed(reply: String): Any? {
        var text = reply.trim()
        if (text.startsWith("<think>")) text = text.substringAfter("</think>").trim()
        if (text.startsWith("```") && text.endsWith("```")) {
            text = text.removeSurrounding("```").dropWhile { it in 'a'..'z' || it in 'A'..'Z' }
        }
        return JsonParser(text).document()
    }

    /** The reply, checked, and without `quoted` values that are not in the inputs. */
    fun answer(reply: Any?, values: Map<String, Any>, history: List<ChatMessage>): Map<*, *> {
        val source by lazy { key(values, history) }
        fun isQuote(value: Any?) = value is String && fold(value).let { it != "" && it in source }
        return (checked(shape, reply, "$") as Map<*, *>).mapValues { (name, value) ->
            when {
                name !in json.member("quoted").items -> value
                value is List<*> -> value.filter(::isQuote)
                else -> value.takeIf(::isQuote)
            }
        }
    }

    /** A demo with the same input would give the answer away. */
    private fun demos(key: String): List<Demo> {
        val (count, vote) = listOf("nearest", "vote").map { json.member(it) as Number }
        val nearest = index.nearest(key, count.toInt(), vote.toDouble())
        return fixed.filter { it.key != key } + nearest.asReversed().map { pool[it] }
    }

    private fun key(values: Map<String, Any>, history: List<ChatMessage>) =
        (history.map { it.content } + values.values.map(::toText)).joinToString("\n") { fold(it) }
}

private fun message(role: Any?, content: String) =
    ChatMessage(ChatRole.entries.first { it.label == role }, content)
