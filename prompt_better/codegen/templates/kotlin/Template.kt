/** A compiled template, filled in. */
internal fun filled(parts: Any?, values: Map<String, Any>): String =
    parts.items.joinToString("") { part ->
        val (input, given, blocks) = listOf("input", "given", "blocks").map { part.member(it) }
        when {
            input != null -> values[input]?.let(::toText).orEmpty()
            given != null -> if (given in values) filled(part.member("parts"), values) else ""
            blocks != null ->
                blocks.items.map { filled(it, values) }.filter { it.isNotEmpty() }.joinToString("\n\n")
            else -> toText(part.member("text"))
        }
    }
