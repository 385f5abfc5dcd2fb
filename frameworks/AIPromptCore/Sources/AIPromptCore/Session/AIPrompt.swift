import FoundationModels

/// A prompt in the flat JSON layout that some apps bundle and decode at run time.
public struct AIPrompt: Codable, Sendable {
    public struct Metadata: Codable, Sendable {
        public let version: String
        public let author: String
    }

    public struct Config: Codable, Sendable {
        public let modelId: String
        public let temperature: Double
        public let topP: Double
        public let topK: Int
        public let maxTokens: Int
        public let stopSequences: [String]

        private enum CodingKeys: String, CodingKey {
            case modelId = "model_id"
            case temperature
            case topP = "top_p"
            case topK = "top_k"
            case maxTokens = "max_tokens"
            case stopSequences = "stop_sequences"
        }

        public func toGenerationOptions() -> GenerationOptions {
            Sampling(temperature: temperature, topP: topP, topK: topK, maxTokens: maxTokens)
                .generationOptions
        }
    }

    public struct FieldDefinition: Codable, Sendable {
        public let type: String
        public let desc: String
        public let items: String?
        public let minCount: Int?
        public let maxCount: Int?

        private enum CodingKeys: String, CodingKey {
            case type, desc, items
            case minCount = "min_count"
            case maxCount = "max_count"
        }
    }

    public let name: String
    public let instructions: String
    public let metadata: Metadata
    public let config: Config
    public let fields: [String: FieldDefinition]
}
