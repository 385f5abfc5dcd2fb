// Calls as an app spells them, on the generated examples.
import AIPromptCore
import Foundation
import FoundationModels

@Generable
struct HandWritten: GenerableWithPrompt {
    static let systemPrompt = "Name the mood."
    static let options: GenerationOptions? = nil

    @Guide(description: "One word.")
    var mood: String
}

@MainActor
func useAsAnApp(_ name: String) async throws -> PromptJSON {
    let controller = AISessionController.shared
    switch name {
    case "run":
        let triage = try await TicketTriage.run(.init(text: "I was charged twice"))
        return [.bool(triage.team == .billing), .bool(triage.urgent), triage.device.promptValue]
    case "stream":
        var seen: [String] = []
        for try await update in TicketTriage.stream(.init(text: "I was charged twice")) {
            switch update {
            case .partial(let partial):
                seen.append("partial \(partial.urgent?.description ?? "nil")")
            case .finished(let triage): seen.append("finished \(triage.team)")
            }
        }
        return seen.promptValue
    case "cancel":
        let call = Task { try await TicketTriage.run(.init(text: "I was charged twice")) }
        try await Task.sleep(for: .milliseconds(20))
        call.cancel()
        return parsed(try await call.value)
    case "prewarm":
        TicketTriage.prewarm()
        var calls: [String] = []
        for _ in 0..<1000 where calls.isEmpty {
            try await Task.sleep(for: .milliseconds(10))
            calls = StandIn.takeCalls()
        }
        return .array(calls.map(parsed))
    case "availability":
        return [
            .bool(TicketTriage.isAvailable), (DeviceModel.unavailability?.rawValue).promptValue,
        ]
    case "dates":
        let moment = Date(timeIntervalSince1970: 1_784_935_800)
        return .array(
            [0, 7200].map { TimeZone(secondsFromGMT: $0)! }.map {
                [ISODate(moment, in: $0).promptValue, ISODateTime(moment, in: $0).promptValue]
            })
    case "no session":
        return parsed(try await controller.respond(generating: HandWritten.self))
    case "controller":
        _ = try await controller.respond(
            to: "Goal!", generating: TopicClassifierPrompt.self, createNewSession: true)
        return .string(
            try await controller.respond(to: "Vote!", generating: TopicClassifierPrompt.self).topic)
    case "conversation":
        let context = ["userID": "7", "appVersion": "5"]
        let answer = try await controller.respond(
            to: "Yay", context: context, generating: HandWritten.self, createNewSession: true)
        return [answer.mood, try await controller.respond(to: "Why?")].promptValue
    case "whole text":
        return .string(TicketTriage.buildSystemPrompt(for: "Hello"))
    default:
        let prompt = try JSONDecoder().decode(AIPrompt.self, from: Data(name.utf8))
        let expected = GenerationOptions(
            sampling: .random(probabilityThreshold: 0.1), temperature: 0.2,
            maximumResponseTokens: 500)
        return [
            .bool(prompt.config.toGenerationOptions() == expected),
            (prompt.fields["tags"]?.minCount).promptValue,
        ]
    }
}
