/// What is asked of the model, by an app or by the bridge.
public struct ChatRequest: Sendable {
    public struct Message: Sendable, Equatable {
        public enum Role: String, Sendable {
            case system, user, assistant
        }

        public var role: Role
        public var content: String

        public init(_ role: Role, _ content: String) {
            self.role = role
            self.content = content
        }
    }

    public var messages: [Message]
    public var schema: ResponseSchema?
    public var sampling: Sampling

    public init(messages: [Message], schema: ResponseSchema? = nil, sampling: Sampling = Sampling())
    {
        self.messages = messages
        self.schema = schema
        self.sampling = sampling
    }
}

/// The JSON Schema that a reply has to follow.
public struct ResponseSchema: Sendable {
    public let name: String
    public let json: PromptJSON
    let shape: Shape

    public init(name: String, json: PromptJSON) throws(PromptError) {
        self.name = name
        self.json = json
        shape = try Shape(jsonSchema: json)
    }
}

public struct ChatReply: Sendable {
    public struct Usage: Sendable {
        public let promptTokens: Int
        public let completionTokens: Int
        public var cachedTokens = 0
    }

    /// With a schema, JSON in the declared order.
    public let text: String
    /// Known from OS 27 on. Before that, `DeviceModel.usage(of:reply:)` can count.
    public var usage: Usage?
}
