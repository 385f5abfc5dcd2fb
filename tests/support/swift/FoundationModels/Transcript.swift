import Foundation

public struct Transcript: Sendable {
    public enum Entry: Sendable {
        case instructions(Instructions)
        case prompt(Prompt)
        case response(Response)
    }

    public enum Segment: Sendable {
        case text(TextSegment)
    }

    public struct TextSegment: Sendable {
        public var content: String
        public init(id: String = UUID().uuidString, content: String) { self.content = content }
    }

    public struct ToolDefinition: Sendable {}
    public struct ResponseFormat: Sendable {}

    public struct Instructions: Sendable {
        public var segments: [Segment]
        public init(
            id: String = UUID().uuidString, segments: [Segment], toolDefinitions: [ToolDefinition]
        ) {
            self.segments = segments
        }
    }

    public struct Prompt: Sendable {
        public var segments: [Segment]
        public init(
            id: String = UUID().uuidString, segments: [Segment],
            options: GenerationOptions = GenerationOptions(),
            responseFormat: ResponseFormat? = nil
        ) { self.segments = segments }
    }

    public struct Response: Sendable {
        public var segments: [Segment]
        public init(id: String = UUID().uuidString, assetIDs: [String], segments: [Segment]) {
            self.segments = segments
        }
    }

    /// Each entry as a role and a text.
    let turns: [[String]]

    public init(entries: some Sequence<Entry> = []) {
        turns = entries.map { entry in
            let (role, segments) =
                switch entry {
                case .instructions(let entry): ("system", entry.segments)
                case .prompt(let entry): ("user", entry.segments)
                case .response(let entry): ("assistant", entry.segments)
                }
            return [
                role,
                segments.map {
                    switch $0 {
                    case .text(let text): text.content
                    }
                }.joined(),
            ]
        }
    }
}

public struct GenerationOptions: Sendable, Equatable {
    public struct SamplingMode: Sendable, Equatable {
        let record: GeneratedContent

        public static var greedy: SamplingMode { .init(record: "greedy".generatedContent) }
        public static func random(top k: Int, seed: UInt64? = nil) -> SamplingMode {
            .init(record: .init(properties: ["top_k": k, "seed": seed?.description]))
        }
        public static func random(probabilityThreshold: Double, seed: UInt64? = nil) -> SamplingMode
        {
            .init(
                record: .init(properties: [
                    "top_p": probabilityThreshold, "seed": seed?.description,
                ]))
        }
    }

    public var sampling: SamplingMode?
    public var temperature: Double?
    public var maximumResponseTokens: Int?

    public init(
        sampling: SamplingMode? = nil, temperature: Double? = nil, maximumResponseTokens: Int? = nil
    ) {
        self.sampling = sampling
        self.temperature = temperature
        self.maximumResponseTokens = maximumResponseTokens
    }
}
