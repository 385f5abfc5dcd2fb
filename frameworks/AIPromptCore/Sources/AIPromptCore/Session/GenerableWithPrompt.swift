import FoundationModels

/// A type that the model can generate, with the text that asks for it.
public protocol GenerableWithPrompt: Generable {
    static var systemPrompt: String { get }
    static var options: GenerationOptions? { get }
    static func buildSystemPrompt(for input: String, context: [String: String]) -> String
}

extension GenerableWithPrompt {
    /// The prompt, then the input, then each value of the context under its label.
    public static func buildSystemPrompt(for input: String = "", context: [String: String] = [:])
        -> String
    {
        let labelled = context.sorted { $0.key < $1.key }.map {
            "\(label(for: $0.key)):\n\($0.value)"
        }
        return ([systemPrompt] + (input.isEmpty ? [] : ["Input:\n\(input)"]) + labelled).joined(
            separator: "\n\n")
    }
}

/// `appVersion` and `app_version` give `App Version`.
private func label(for name: String) -> String {
    let words =
        name.allSatisfy(\.isASCII)
        ? name.matches(of: #/[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+/#).map(\.output)
        : name.split { $0 == "_" || $0.isWhitespace }
    return (words.isEmpty ? [name[...]] : words)
        .map { $0.prefix(1).uppercased() + $0.dropFirst().lowercased() }.joined(separator: " ")
}
