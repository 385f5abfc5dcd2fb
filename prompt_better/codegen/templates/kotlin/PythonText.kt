// Values as Python writes them, because that is the text that was measured.

private val UNPRINTABLE = Regex("""[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Cn}\p{Z}]""")
private val CASED = Regex("""[\p{Lu}\p{Ll}\p{Lt}]""")
private val CASE_IGNORABLE = Regex("""[\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}'.:\u00B7\u0387\u2018\u2019]""")

internal fun pythonText(value: Any?): String = value as? String ?: pythonRepr(value)

internal fun pythonRepr(value: Any?): String =
    when (value) {
        null -> "None"
        is Boolean -> if (value) "True" else "False"
        is String -> quotedAsInPython(value)
        else -> spelled(value, ::pythonRepr)
    }

internal fun pythonJson(value: Any?): String = spelled(value, ::pythonJson)

internal fun isPythonSpace(character: Char) = character.isWhitespace() || character == '\u0085'

/** Platforms differ on where a word ends, which decides the form of a sigma. */
internal fun pythonLowercase(text: String): String {
    val points = codePoints(text)
    fun startsCased(side: List<String>) =
        side.firstOrNull { !CASE_IGNORABLE.matches(it) }?.let(CASED::matches) == true
    return points.withIndex().joinToString("") { (at, point) ->
        val isFinal = point == "\u03A3" && startsCased(points.subList(0, at).asReversed()) &&
            !startsCased(points.subList(at + 1, points.size))
        if (isFinal) "\u03C2" else point.lowercase()
    }
}

internal fun numberOf(point: String): Int =
    point.singleOrNull()?.code ?: (0x10000 + (point[0].code - 0xD800) * 0x400 + point[1].code - 0xDC00)

private fun quotedAsInPython(text: String): String {
    val mark = if ("'" in text && "\"" !in text) "\"" else "'"
    return codePoints(text).joinToString("", mark, mark) { point ->
        val digits = numberOf(point).toString(16)
        when {
            point == mark -> "\\$mark"
            point in "\\\n\r\t" -> toJson(point).removeSurrounding("\"")
            point == " " || !UNPRINTABLE.matches(point) -> point
            digits.length <= 2 -> "\\x" + digits.padStart(2, '0')
            digits.length <= 4 -> "\\u" + digits.padStart(4, '0')
            else -> "\\U" + digits.padStart(8, '0')
        }
    }
}
