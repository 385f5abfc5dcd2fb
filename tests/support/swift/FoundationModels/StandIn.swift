import Foundation
import Synchronization

/// What tests tell the model to do, and what it was given.
public enum StandIn {
    public struct Script: Sendable {
        /// The reply as it grows. With none, the model repeats the last demo's answer.
        public var snapshots: [String] = []
        /// A key of `errors`.
        public var error: String?
        public var availability = SystemLanguageModel.Availability.available
        public var usage = (sent: 0, cached: 0, received: 0)
        public var delay = Duration.zero

        public init() {}
    }

    private static let state = Mutex((script: Script(), calls: [String](), running: 0))

    public static var script: Script {
        get { state.withLock { $0.script } }
        set { state.withLock { $0.script = newValue } }
    }

    /// The calls since this was last asked, each as JSON.
    public static func takeCalls() -> [String] {
        state.withLock { state in
            defer { state.calls = [] }
            return state.calls
        }
    }

    public static func json(of schema: GenerationSchema) -> String { schema.json.jsonString }

    static func require<Value>(_ value: Value?) throws -> Value {
        guard let value else { throw decodingFailure }
        return value
    }

    static func tokens(in text: String) -> Int { text.split(separator: " ").count }

    static func record(_ call: KeyValuePairs<String, any ConvertibleToGeneratedContent>) {
        let json = GeneratedContent(properties: call).jsonString
        state.withLock { $0.calls.append(json) }
    }

    static func answer(
        _ turns: [[String]], _ schema: GenerationSchema?, _ options: GenerationOptions
    ) async throws -> [String] {
        let running = state.withLock { state in
            state.running += 1
            return state.running
        }
        defer { state.withLock { $0.running -= 1 } }
        record([
            "turns": turns, "schema": schema?.json, "sampling": options.sampling?.record,
            "temperature": options.temperature, "max_tokens": options.maximumResponseTokens,
            "running": running,
        ])
        let script = script
        if script.delay > .zero { try await Task.sleep(for: script.delay) }
        if let name = script.error { throw errors[name]! }
        return script.snapshots.isEmpty
            ? [turns.last { $0[0] == "assistant" }?[1] ?? "{}"] : script.snapshots
    }

    private typealias Old = LanguageModelSession.GenerationError
    private static let context = Old.Context(debugDescription: "scripted")
    static let decodingFailure: any Error = Old.decodingFailure(context)

    private static let errors: [String: any Error] = [
        "26 overflow": Old.exceededContextWindowSize(context),
        "26 assets": Old.assetsUnavailable(context),
        "26 guardrail": Old.guardrailViolation(context),
        "26 guide": Old.unsupportedGuide(context),
        "26 language": Old.unsupportedLanguageOrLocale(context),
        "26 decoding": decodingFailure,
        "26 rate": Old.rateLimited(context),
        "26 concurrent": Old.concurrentRequests(context),
        "26 refusal": Old.refusal(.init(), context),
        "27 overflow": LanguageModelError.contextSizeExceeded(.init()),
        "27 assets": SystemLanguageModel.Error.assetsUnavailable(.init()),
        "27 guardrail": LanguageModelError.guardrailViolation(.init()),
        "27 guide": LanguageModelError.unsupportedGenerationGuide(
            .init(debugDescription: "scripted")),
        "27 language": LanguageModelError.unsupportedLanguageOrLocale(.init()),
        "27 decoding": GeneratedContent.ParsingError(rawContent: "{\"team\": \"bi"),
        "27 rate": LanguageModelError.rateLimited(.init()),
        "27 concurrent": LanguageModelSession.Error.concurrentRequests,
        "27 refusal": LanguageModelError.refusal(.init()),
        "27 timeout": LanguageModelError.timeout(.init()),
        "unknown": CocoaError(.featureUnsupported),
    ]
}
