// A template's operations, with the meaning that they have in Python.

internal object Undefined

internal fun operate(operation: String, values: List<Any?>): Any? {
    val (first, second) = values.firstOrNull() to values.lastOrNull()
    return when (operation) {
        "list" -> values
        "get" -> element(first, second)
        "concat" -> values.joinToString("") { pythonText(it) }
        "not" -> !isTruthy(first)
        "eq", "ne" -> isEqual(first, second) == (operation == "eq")
        "in", "notin" -> holds(second, first) == (operation == "in")
        "lt" -> precedes(first, second)
        "gt" -> precedes(second, first)
        "lteq" -> !precedes(second, first)
        "gteq" -> !precedes(first, second)
        "add" -> added(first, second, sign = 1)
        "subtract" -> added(first, second, sign = -1)
        "length" -> elements(first).size.toLong()
        "first" -> element(elements(first), 0L)
        "last" -> element(elements(first), -1L)
        "paragraphs" -> values.map(::toText).filter { it.isNotEmpty() }.joinToString("\n\n")
        "csv" -> (first as? List<*> ?: unfit(first, "csv")).joinToString(", ") { pythonText(it) }
        "join" -> elements(first).joinToString(pythonText(second)) { pythonText(it) }
        "items" -> (first as? Map<*, *> ?: unfit(first, "items()")).map { listOf(it.key, it.value) }
        "upper" -> pythonText(first).uppercase()
        "lower" -> pythonLowercase(pythonText(first))
        "trim" -> pythonText(first).trim(::isPythonSpace)
        "repr" -> pythonRepr(first)
        "json" -> pythonJson(first)
        "moment" -> toText(first).replace("T", toText(second)).replace("Z", "+00:00")
        else -> error("PromptRuntime.kt lacks the operation $operation. Generate it again.")
    }
}

internal fun unfit(value: Any?, use: String): Nothing =
    throw Mismatch("the template cannot use ${toJson(value).take(60)} for $use")

internal fun isTruthy(value: Any?): Boolean =
    value != null && (amount(value)?.let { it != 0.0 } ?: elements(value).isNotEmpty())

/** What a loop goes over: items, keys or code points. */
internal fun elements(value: Any?): List<Any?> =
    when (value) {
        is List<*> -> value
        is Map<*, *> -> value.keys.toList()
        is String -> codePoints(value)
        else -> unfit(value, "a list")
    }

internal fun element(whole: Any?, key: Any?): Any? {
    if (whole is Map<*, *>) return if (key in whole.keys) whole[key] else Undefined
    if (key !is Long || (whole !is List<*> && whole !is String)) return Undefined
    val all = elements(whole)
    return if (key in -all.size until all.size) all[key.mod(all.size)] else Undefined
}

/** Python counts true as 1. */
private fun amount(value: Any?): Double? =
    if (value is Boolean) (if (value) 1.0 else 0.0) else (value as? Number)?.toDouble()

private fun isEqual(a: Any?, b: Any?): Boolean =
    when {
        a is List<*> && b is List<*> -> a.size == b.size && a.zip(b, ::isEqual).all { it }
        a is Map<*, *> && b is Map<*, *> -> a.keys == b.keys && a.all { isEqual(it.value, b[it.key]) }
        amount(a) != null && amount(b) != null -> !precedes(a, b) && !precedes(b, a)
        else -> a == b
    }

private fun precedes(a: Any?, b: Any?): Boolean {
    if (a is Long && b is Long) return a < b
    if (a !is String || b !is String) {
        return (amount(a) ?: unfit(a, "a comparison")) < (amount(b) ?: unfit(b, "a comparison"))
    }
    val difference = codePoints(a).zip(codePoints(b)) { x, y -> numberOf(x) - numberOf(y) }
    return (difference.firstOrNull { it != 0 } ?: (a.length - b.length)) < 0
}

private fun holds(whole: Any?, part: Any?): Boolean =
    if (whole is String) (part as? String ?: unfit(part, "a search in text")) in whole
    else elements(whole).any { isEqual(it, part) }

private fun added(a: Any?, b: Any?, sign: Int): Any =
    when {
        a is Long && b is Long && abs(a + sign * b.toDouble()) < Long.MAX_VALUE.toDouble() -> a + sign * b
        a is Long && b is Long -> unfit(a, "arithmetic beyond 64 bits")
        a is Number && b is Number -> a.toDouble() + sign * b.toDouble()
        a is String && b is String && sign > 0 -> a + b
        a is List<*> && b is List<*> && sign > 0 -> a + b
        else -> unfit(a, "arithmetic")
    }
