// JSON is held as null, Boolean, Long, Double, String, List and Map. A map keeps the order of its
// keys, because a model sees that order.

internal fun Any?.member(key: String): Any? = (this as? Map<*, *>)?.get(key)

internal val Any?.items: List<Any?>
    get() = this as? List<*> ?: emptyList()

/** One line as the model is shown it: `", "` and `": "`, real characters, and 3 for 3.0. */
internal fun toJson(value: Any?): String =
    if (value is Double && abs(value) < 1e15) withoutFraction(spell(value)) else spelled(value, ::toJson)

/** JSON, with `part` writing whatever a list or a map holds. */
internal fun spelled(value: Any?, part: (Any?) -> String): String =
    when (value) {
        is String -> quote(value)
        is Double -> if (value.isFinite()) spell(value) else "$value"
        is List<*> -> value.joinToString(", ", "[", "]", transform = part)
        is Map<*, *> -> value.entries.joinToString(", ", "{", "}") { "${part(it.key)}: ${part(it.value)}" }
        else -> "$value"
    }

internal fun toText(value: Any?): String = value as? String ?: toJson(value)

private fun withoutFraction(number: String) =
    if (number == "-0.0") "0" else number.removeSuffix(".0")

/** As Python, whose spelling was measured, writes a number. */
private fun spell(number: Double): String {
    val sign = if (number.toRawBits() < 0) "-" else ""
    if (number == 0.0) return "${sign}0.0"
    val (digits, point) = shortestDigits(abs(number))
    return sign +
        when {
            point !in -3..16 -> {
                val lead = "${digits[0]}.${digits.drop(1)}".removeSuffix(".")
                lead + (if (point > 0) "e+" else "e-") + "${abs(point - 1)}".padStart(2, '0')
            }
            point <= 0 -> "0." + "0".repeat(-point) + digits
            else -> digits.padEnd(point, '0').take(point) + "." + digits.drop(point).ifEmpty { "0" }
        }
}

/** The number as `0.DIGITS` times a power of ten. Some platforms print more digits than it needs. */
private fun shortestDigits(number: Double): Pair<String, Int> {
    val printed = number.toString().lowercase()
    val all = printed.substringBefore('e').replace(".", "")
    val digits = all.trimStart('0')
    val point =
        printed.substringBefore('e').substringBefore('.').length - (all.length - digits.length) +
            printed.substringAfter('e', "0").toInt()
    for (count in 1 until minOf(digits.length, 18)) {
        val rounded = "${digits.take(count).toLong() + if (digits[count] >= '5') 1 else 0}"
        if ("${rounded}e${point - count}".toDouble() == number) {
            return rounded.trimEnd('0') to point - count + rounded.length
        }
    }
    return digits.trimEnd('0') to point
}

private const val ESCAPED = "\"\\\n\r\t\b\u000c"
private const val ESCAPE_LETTERS = "\"\\nrtbf"

private fun quote(text: String) =
    text.asIterable().joinToString("", "\"", "\"") {
        when {
            it in ESCAPED -> "\\${ESCAPE_LETTERS[ESCAPED.indexOf(it)]}"
            it < ' ' -> "\\u" + it.code.toString(16).padStart(4, '0')
            else -> "$it"
        }
    }

/** Strict JSON. Kotlin's standard library has no parser. */
internal class JsonParser(private val text: String) {
    private var position = 0

    fun document(): Any? {
        val result = value(depth = 0)
        skipSpace()
        return if (position == text.length) result else fail("text follows the value")
    }

    private fun value(depth: Int): Any? {
        if (depth > MAXIMUM_DEPTH) fail("it is nested too deeply")
        skipSpace()
        return when {
            take("\"") -> string()
            take("[") -> listUntil("]") { value(depth + 1) }
            take("{") -> listUntil("}") { key() to value(depth + 1) }.toMap()
            take("null") -> null
            take("true") -> true
            take("false") -> false
            else -> number()
        }
    }

    private fun <Item> listUntil(end: String, item: () -> Item): List<Item> = buildList {
        skipSpace()
        while (!take(end)) {
            if (isNotEmpty()) expect(",")
            add(item())
            skipSpace()
        }
    }

    private fun key(): String {
        expect("\"")
        return string().also { expect(":") }
    }

    private fun number(): Any {
        val start = position
        while (position < text.length && text[position] in "+-.0123456789eE") position++
        val token = text.substring(start, position)
        if (!NUMBER.matches(token)) fail("a value is expected")
        return token.toLongOrNull() ?: token.toDouble()
    }

    private fun string(): String {
        val content = StringBuilder()
        while (true) {
            val character = text.getOrNull(position++)
            if (character == null || character < ' ') fail("a string is not closed")
            if (character == '"') return content.toString()
            content.append(if (character == '\\') escaped() else character)
        }
    }

    private fun escaped(): Char {
        val letter = text.getOrNull(position++) ?: fail("a string is not closed")
        if (letter == '/') return letter
        if (letter in ESCAPE_LETTERS) return ESCAPED[ESCAPE_LETTERS.indexOf(letter)]
        val digits = text.substring(position, minOf(position + 4, text.length))
        if (letter != 'u' || !CODE_UNIT.matches(digits)) fail("an escape is unknown")
        position += 4
        return digits.toInt(16).toChar()
    }

    private fun expect(token: String) {
        skipSpace()
        if (!take(token)) fail("$token is expected")
    }

    private fun take(token: String) =
        text.startsWith(token, position).also { if (it) position += token.length }

    private fun skipSpace() {
        while (position < text.length && text[position] in " \t\r\n") position++
    }

    private fun fail(reason: String): Nothing = throw Mismatch("it is not JSON: $reason")

    private companion object {
        const val MAXIMUM_DEPTH = 256
        val NUMBER = Regex("""-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?""")
        val CODE_UNIT = Regex("[0-9a-fA-F]{4}")
    }
}
