import Foundation

public protocol Tool: Sendable {}
public struct Prompt: Sendable {}

public final class SystemLanguageModel: Sendable {
    @frozen public enum Availability: Equatable, Sendable {
        public enum UnavailableReason: Equatable, Sendable {
            case deviceNotEligible, appleIntelligenceNotEnabled, modelNotReady
        }

        case available
        case unavailable(UnavailableReason)
    }

    public static var `default`: SystemLanguageModel { SystemLanguageModel() }
    public var availability: Availability { StandIn.script.availability }
    public var contextSize: Int { 4096 }

    public nonisolated(nonsending) func tokenCount(for prompt: some PromptRepresentable)
        async throws -> Int
    {
        StandIn.tokens(in: "\(prompt)")
    }

    public nonisolated(nonsending) func tokenCount(for schema: GenerationSchema) async throws -> Int
    {
        StandIn.tokens(in: schema.json.jsonString)
    }

    public nonisolated(nonsending) func tokenCount(
        for transcriptEntries: some Collection<Transcript.Entry>
    ) async throws -> Int {
        Transcript(entries: transcriptEntries).turns.reduce(0) { $0 + StandIn.tokens(in: $1[1]) }
    }
}

public final class LanguageModelSession: @unchecked Sendable {
    public struct Response<Content> where Content: Generable {
        public let content: Content
    }

    public struct ResponseStream<Content>: AsyncSequence where Content: Generable {
        public struct Snapshot {
            public var content: Content.PartiallyGenerated
            public var rawContent: GeneratedContent
        }

        public struct AsyncIterator: AsyncIteratorProtocol {
            let ask: () async throws -> [GeneratedContent]
            var rest: ArraySlice<GeneratedContent>?

            public mutating func next() async throws -> Snapshot? {
                if rest == nil { rest = try await ask()[...] }
                return try rest?.popFirst().map { Snapshot(content: try .init($0), rawContent: $0) }
            }
        }

        let ask: () async throws -> [GeneratedContent]

        public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(ask: ask) }
    }

    private(set) var turns: [[String]]

    public convenience init(
        model: SystemLanguageModel = .default, tools: [any Tool] = [], instructions: String? = nil
    ) {
        self.init(turns: instructions.map { [["system", $0]] } ?? [])
    }

    public convenience init(
        model: SystemLanguageModel = .default, tools: [any Tool] = [], transcript: Transcript
    ) {
        self.init(turns: transcript.turns)
    }

    private init(turns: [[String]]) { self.turns = turns }

    public func prewarm(promptPrefix: Prompt? = nil) { StandIn.record(["prewarm": turns]) }

    public nonisolated(nonsending) func respond(
        to prompt: String, options: GenerationOptions = GenerationOptions()
    ) async throws -> Response<String> {
        Response(content: try String(await ask(prompt, nil, options).last!))
    }

    public nonisolated(nonsending) func respond(
        to prompt: String, schema: GenerationSchema, includeSchemaInPrompt: Bool = true,
        options: GenerationOptions = GenerationOptions()
    ) async throws -> Response<GeneratedContent> {
        Response(content: try await ask(prompt, schema, options).last!)
    }

    public nonisolated(nonsending) func respond<Content>(
        to prompt: String, generating type: Content.Type = Content.self,
        includeSchemaInPrompt: Bool = true,
        options: GenerationOptions = GenerationOptions()
    ) async throws -> Response<Content> where Content: Generable {
        Response(content: try Content(await ask(prompt, type.generationSchema, options).last!))
    }

    public func streamResponse(
        to prompt: String, options: GenerationOptions = GenerationOptions()
    ) -> sending ResponseStream<String> {
        ResponseStream { try await self.ask(prompt, nil, options) }
    }

    public func streamResponse(
        to prompt: String, schema: GenerationSchema, includeSchemaInPrompt: Bool = true,
        options: GenerationOptions = GenerationOptions()
    ) -> sending ResponseStream<GeneratedContent> {
        ResponseStream { try await self.ask(prompt, schema, options) }
    }

    private func ask(_ prompt: String, _ schema: GenerationSchema?, _ options: GenerationOptions)
        async throws -> [GeneratedContent]
    {
        turns.append(["user", prompt])
        let snapshots = try await StandIn.answer(turns, schema, options)
        turns.append(["assistant", snapshots.last!])
        return try snapshots.map {
            schema == nil ? $0.generatedContent : try GeneratedContent(json: $0)
        }
    }
}
