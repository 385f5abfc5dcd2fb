/// A piece of the user's turn.
enum TurnPart: Sendable {
    case text(String)
    case input(String)
    /// Parts that are sent only if an input has a value.
    case given(String, [TurnPart])
    /// Those that are not empty, joined by blank lines.
    case blocks([[TurnPart]])

    static func list(_ json: PromptJSON) -> [TurnPart] {
        (json.items ?? []).map { part in
            if let name = part["input"].string { return .input(name) }
            if let name = part["given"].string { return .given(name, list(part["parts"])) }
            if let blocks = part["blocks"].items { return .blocks(blocks.map(list)) }
            return .text(part["text"].text)
        }
    }
}

extension [TurnPart] {
    func filled(with values: PromptJSON) -> String {
        map { part in
            switch part {
            case .text(let text): text
            case .input(let name): values[name].isNull ? "" : values[name].text
            case .given(let name, let parts): values[name].isNull ? "" : parts.filled(with: values)
            case .blocks(let blocks):
                blocks.map { $0.filled(with: values) }.filter { !$0.isEmpty }.joined(
                    separator: "\n\n")
            }
        }.joined()
    }
}
