/** A prompt as `prompt-better generate` wrote it: all that turns inputs into the measured request. */
internal class Definition(text: String, tables: String?) {
    private class Demo(json: Any?) {
        val key = toText(json.member("key"))
        val turns = json.member("turns").items.map { message(it.items[0], toText(it.items[1])) }
        val facets = json.member("facets").items
    }

    private val json = JsonParser(text).document()
    private val fixed = json.member("fixed").items.map(::Demo)
    private val pool = json.member("pool").items.map(::Demo)
    private val index = NearestIndex(pool.map { it.key }, pool.map { it.facets })
    private val guesser = tables?.let(::Guesser)
    private val shape = json.member("schema").member("schema")
    private val textOutput = json.member("text_output")
    val schema = shape?.let(::toJson)

    /** The inputs that have a value, in declared order, checked, with their defaults. */
    fun values(given: Map<String, Any?>): Map<String, Any> = buildMap {
        for (input in json.member("inputs").items) {
            val name = toText(input.member("name"))
            val default = input.member("default").takeIf { given[name] == null }
            (default ?: checked(input.member("schema"), given[name], name))?.let { put(name, it) }
        }
    }

    fun opinion(values: Map<String, Any>, history: List<ChatMessage>): Opinion? {
        val texts = values.values.map(::toText) + history.asReversed().map { it.content }
        val (isFamiliar, guesses) = guesser?.guess(texts.joinToString("\n")) ?: return null
        return Opinion(json.member("guide"), isFamiliar, guesses)
    }

    fun request(values: Map<String, Any>, history: List<ChatMessage>, opinion: Opinion?): ChatRequest {
        val named = opinion?.narrowed(json.member("schema"))
        val (opening, question) = scriptMessages(json, values, history)
        val sampling = json.member("sampling")
        fun number(name: String) = sampling.member(name) as Number?
        val demos = lastThatFit(demos(key(values, history)), opening + history + question)
        return ChatRequest(
            opening + demos.flatMap { it.turns } + history + question,
            named.member("schema")?.let(::toJson) ?: schema,
            temperature = number("temperature")?.toDouble(),
            topP = number("top_p")?.toDouble(),
            topK = number("top_k")?.toInt(),
            maxTokens = number("max_tokens")?.toInt(),
            stop = sampling.member("stop_sequences").items.map(::toText),
            namedSchema = named ?: json.member("schema"),
        )
    }

    /** The reply as data, without a leading block of thinking or a code fence around the rest. */
    fun parsed(reply: String): Any? {
        var text = reply.trim()
        if (text.startsWith("<think>")) text = text.substringAfter("</think>").trim()
        if (text.isEmpty()) throw Mismatch("it is empty")
        if (textOutput != null) return mapOf(textOutput to text)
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

    /** An output of the guide's, read as a reply would be. Null if it would be refused. */
    fun accepted(output: Map<*, *>, values: Map<String, Any>, history: List<ChatMessage>): Map<*, *>? =
        try {
            answer(if (textOutput == null) output else parsed(toText(output[textOutput] ?: "")), values, history)
        } catch (_: Mismatch) {
            null
        }

    /** A demo with the same input would give the answer away. */
    private fun demos(key: String): List<Demo> {
        val (count, vote) = listOf("nearest", "vote").map { json.member(it) as Number }
        val nearest = index.nearest(key, count.toInt(), vote.toDouble())
        return fixed.filter { it.key != key } + nearest.asReversed().map { pool[it] }
    }

    /** Demos give way from the front, since the nearest come last. */
    private fun lastThatFit(demos: List<Demo>, others: List<ChatMessage>): List<Demo> {
        fun tokens(turns: List<ChatMessage>) = turns.sumOf { it.content.encodeToByteArray().size / 3 + 7 }
        var room = (json.member("window") as Long? ?: return demos) - tokens(others)
        return demos.takeLastWhile {
            room -= tokens(it.turns)
            room >= 0
        }
    }

    private fun key(values: Map<String, Any>, history: List<ChatMessage>) =
        (history.map { it.content } + values.values.map(::toText)).joinToString("\n") { fold(it) }
}

internal fun message(role: Any?, content: String) =
    ChatMessage(ChatRole.entries.first { it.label == role }, content)
