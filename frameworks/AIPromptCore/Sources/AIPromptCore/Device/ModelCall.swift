import FoundationModels

/// A request in Apple's terms, with a session of its own.
struct ModelCall: Sendable {
    let session: LanguageModelSession
    private let request: ChatRequest
    private let entries: [Transcript.Entry]
    private let prompt: String
    private let schema: GenerationSchema?

    init(_ request: ChatRequest) throws {
        if let reason = DeviceModel.unavailability { throw PromptError.unavailable(reason) }
        guard let last = request.messages.lastIndex(where: { $0.role != .system }),
            request.messages[last].role == .user
        else { throw PromptError.invalidInput("the last turn has to be the user's") }
        var earlier = request.messages
        prompt = earlier.remove(at: last).content
        self.request = request
        entries = Self.entries(for: earlier)
        schema = try request.schema?.generationSchema()
        session = LanguageModelSession(transcript: Transcript(entries: entries))
    }

    /// A transcript has one place for instructions, so all system turns go there.
    static func entries(for messages: [ChatRequest.Message]) -> [Transcript.Entry] {
        // Text, unlike a structured segment, reaches the model as it was measured.
        func segments(_ text: String) -> [Transcript.Segment] { [.text(.init(content: text))] }
        let system = messages.filter { $0.role == .system }.map(\.content)
        let instructions = Transcript.Instructions(
            segments: segments(system.joined(separator: "\n\n")), toolDefinitions: [])
        let turns: [Transcript.Entry] = messages.compactMap {
            switch $0.role {
            case .system: nil
            case .user: .prompt(.init(segments: segments($0.content)))
            case .assistant: .response(.init(assetIDs: [], segments: segments($0.content)))
            }
        }
        return system.isEmpty ? turns : [.instructions(instructions)] + turns
    }

    func respond(onProgress: DeviceModel.Progress?) async throws -> ChatReply {
        try await checkFit()
        let text =
            if let schema, let shape = request.schema?.shape {
                try await guided(schema, shape, onProgress)
            } else {
                try await plain(onProgress)
            }
        // A stream that is cancelled ends as if it were whole.
        try Task.checkCancellation()
        return ChatReply(text: text, usage: reportedUsage)
    }

    private func guided(
        _ schema: GenerationSchema, _ shape: Shape, _ onProgress: DeviceModel.Progress?
    ) async throws -> String {
        let options = request.sampling.generationOptions
        var content = GeneratedContent(kind: .null)
        if let onProgress {
            for try await snapshot in session.streamResponse(
                to: prompt, schema: schema, options: options)
            {
                content = snapshot.rawContent
                onProgress(content.jsonString)
            }
        } else {
            content = try await session.respond(to: prompt, schema: schema, options: options)
                .content
        }
        guard content.isComplete, let json = try? PromptJSON(parsing: content.jsonString.utf8)
        else {
            throw PromptError.cutOff(partial: content.jsonString)
        }
        return shape.arranged(json).description
    }

    private func plain(_ onProgress: DeviceModel.Progress?) async throws -> String {
        let (options, stops) = (
            request.sampling.generationOptions, StopFilter(request.sampling.stop)
        )
        if onProgress == nil, stops.isEmpty {
            return try await session.respond(to: prompt, options: options).content
        }
        var text = ""
        for try await snapshot in session.streamResponse(to: prompt, options: options) {
            text = snapshot.content
            if let whole = stops.cut(text) { return whole }
            onProgress?(stops.settled(text))
        }
        return text
    }

    /// The model can take minutes to reject a request that is far too long.
    private func checkFit() async throws {
        let bytes = request.messages.reduce(0) { $0 + $1.content.utf8.count }
        guard bytes > DeviceModel.contextSize else { return }
        if let tokens = await countTokens(withSchema: false), tokens > DeviceModel.contextSize {
            throw PromptError.contextOverflow
        }
    }

    func countTokens(withSchema: Bool) async -> Int? {
        #if canImport(FoundationModels, _version: 1.5)
            if #available(iOS 26.4, macOS 26.4, visionOS 26.4, *) {
                let model = SystemLanguageModel.default
                let turns = entries + Self.entries(for: [.init(.user, prompt)])
                guard let count = try? await model.tokenCount(for: turns) else { return nil }
                guard withSchema, let schema else { return count }
                return try? await count + model.tokenCount(for: schema)
            }
        #endif
        return nil
    }

    private var reportedUsage: ChatReply.Usage? {
        #if canImport(FoundationModels, _version: 2)
            if #available(iOS 27, macOS 27, visionOS 27, *), session.usage.input.totalTokenCount > 0
            {
                let usage = session.usage
                return .init(
                    promptTokens: usage.input.totalTokenCount,
                    completionTokens: usage.output.totalTokenCount,
                    cachedTokens: usage.input.cachedTokenCount)
            }
        #endif
        return nil
    }
}
