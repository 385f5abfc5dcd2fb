import FoundationModels

/// The one way to the system's model, for apps and for the bridge that measures their prompts.
public enum DeviceModel {
    /// Receives all of the reply so far. With a schema, that is JSON of the part that exists.
    public typealias Progress = @Sendable (String) -> Void

    /// Why the model cannot be used now, or nil if it can.
    public static var unavailability: PromptError.Unavailability? {
        switch SystemLanguageModel.default.availability {
        case .available: nil
        case .unavailable(.deviceNotEligible): .deviceNotEligible
        case .unavailable(.appleIntelligenceNotEnabled): .appleIntelligenceNotEnabled
        case .unavailable(.modelNotReady): .modelNotReady
        case .unavailable: .unknown
        }
    }

    /// The tokens that a request and its reply have to fit.
    public static var contextSize: Int {
        #if canImport(FoundationModels, _version: 1.5)
            SystemLanguageModel.default.contextSize
        #else
            4096
        #endif
    }

    /// Asks in a fresh session. Throws a `PromptError`, or a `CancellationError`.
    public static func respond(to request: ChatRequest, onProgress: Progress? = nil) async throws
        -> ChatReply
    {
        do {
            return try await ModelCall(request).respond(onProgress: onProgress)
        } catch {
            throw error is CancellationError ? error : PromptError(error)
        }
    }

    /// Loads the model, with the turns that requests will start with.
    public static func prewarm(with messages: [ChatRequest.Message] = []) {
        guard unavailability == nil else { return }
        LanguageModelSession(transcript: Transcript(entries: ModelCall.entries(for: messages)))
            .prewarm()
    }

    /// What the OS reported, or else a count, which needs OS 26.4.
    public static func usage(of request: ChatRequest, reply: ChatReply) async -> ChatReply.Usage? {
        if let usage = reply.usage { return usage }
        #if canImport(FoundationModels, _version: 1.5)
            if #available(iOS 26.4, macOS 26.4, visionOS 26.4, *),
                let sent = try? await ModelCall(request).countTokens(withSchema: true),
                let received = try? await SystemLanguageModel.default.tokenCount(for: reply.text)
            {
                return .init(promptTokens: sent, completionTokens: received)
            }
        #endif
        return nil
    }
}
