// How inputs are compared, as prompt-better's `docs/requests.md` defines it.

private const val GRAM_LENGTH = 4
private const val FIRST_UNSPACED_SCRIPT = '\u2E80'
private val DIGIT = Regex("""\p{Nd}""")

private enum class Kind { DIGIT, LETTER, SEPARATOR, SINGLE }

/** NFC, each code point in lower case, and each run of ASCII white space as one space. */
internal fun fold(text: String): String =
    // Sigma is the one letter whose lower case depends on its neighbours.
    nfc(text).replace('\u03A3', '\u03C3').lowercase()
        .split(' ', '\t', '\r', '\n').filter { it.isNotEmpty() }.joinToString(" ")

/** Each word's character 4-grams and each pair of adjacent words, once, in order. */
internal fun terms(key: String): List<String> {
    val words = wordSpans(key).map { if (it.kind == Kind.DIGIT) "0" else key.substring(it.start, it.end) }
    val pairs = (listOf("") + words).zipWithNext { first, second -> "$first\n$second" }
    return (words.flatMap(::grams) + pairs).distinct()
}

internal fun codePoints(text: String): List<String> = buildList {
    var at = 0
    while (at < text.length) {
        val isPair = text[at].isHighSurrogate() && text.getOrNull(at + 1)?.isLowSurrogate() == true
        add(text.substring(at, at + if (isPair) 2 else 1))
        at += last().length
    }
}

private fun grams(word: String): List<String> = runsOf(word, GRAM_LENGTH).ifEmpty { listOf(" $word ") }

/** Every run of so many code points in a word with a space on both sides. */
private fun runsOf(word: String, size: Int): List<String> =
    codePoints(" $word ").windowed(size) { it.joinToString("") }

private class WordSpan(val kind: Kind, val start: Int, var end: Int)

private fun wordSpans(text: String): List<WordSpan> {
    val spans = mutableListOf<WordSpan>()
    var end = 0
    for (point in codePoints(text)) {
        val kind = kindOf(point)
        end += point.length
        val run = spans.lastOrNull()?.takeIf { it.kind == kind && kind != Kind.SINGLE }
        if (run != null) run.end = end else spans.add(WordSpan(kind, end - point.length, end))
    }
    return spans.filter { it.kind != Kind.SEPARATOR }
}

private fun kindOf(point: String): Kind {
    // Common Kotlin has no category for a code point that takes two `Char`s.
    val single = point.singleOrNull() ?: return if (DIGIT.matches(point)) Kind.DIGIT else Kind.SINGLE
    val category = single.category.code
    return when {
        category == "Nd" -> Kind.DIGIT
        category[0] in "LM" && single < FIRST_UNSPACED_SCRIPT -> Kind.LETTER
        category[0] == 'Z' || category == "Cc" -> Kind.SEPARATOR
        else -> Kind.SINGLE
    }
}
