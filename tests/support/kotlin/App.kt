// Generated code as an app writes against it. Each line that it prints is checked by a test.
package app

import android.TicketTriage
import android.TicketTriageGenerable
import android.TicketTriageInput
import android.TicketTriageTeam
import android.check
import android.runtime.PromptException
import com.google.mlkit.genai.schema.annotations.Guide

private suspend fun ask(body: String) = """{"team": "billing", "urgent": ${"twice" in body}}"""

suspend fun main() {
    val input = TicketTriageInput(text = "I was charged twice")
    val triage = TicketTriage.run(input) { request -> ask(request.body("m")) }
    println(triage == TicketTriage(TicketTriageTeam.BILLING, urgent = true, device = null))
    println(TicketTriage.check(TicketTriageGenerable("billing", true, null), input) == triage)
    try {
        TicketTriage.check(TicketTriageGenerable("sales", true, null), input)
    } catch (error: PromptException.InvalidReply) {
        println(error.message)
    }
    val guide = TicketTriageGenerable::class.java.constructors[0].parameterAnnotations[0][0] as Guide
    println(guide.enumValues.joinToString(" "))
    println(android.Large.request(android.LargeInput("wordy")).messages[1].content.take(6))
}
