/// The messages of a TOML or YAML prompt, as the tree that `codegen/script` describes.
struct DialogueScript: Sendable {
    private let json: PromptJSON

    init?(_ json: PromptJSON) {
        if json.isNull { return nil }
        self.json = json
    }

    /// The output that takes the whole reply, if the reply is plain text.
    var textOutput: String? { json["text_output"].string }

    /// The messages before the demos, and those after.
    func messages(_ values: PromptJSON) throws(PromptError)
        -> (opening: [ChatRequest.Message], question: [ChatRequest.Message])
    {
        var scope = TemplateScope()
        for name in json["null_if_absent"].operands { scope.names[name.text] = .some(.null) }
        for member in values.members ?? [] { scope.names[member.key] = member.value }
        var opening = try written(json["opening"], in: scope)
        let guide = json["guide"].text
        if !guide.isEmpty, opening.first?.role == .system {
            opening[0].content = opening[0].content.trimmed(start: false) + "\n\n" + guide
        } else if !guide.isEmpty {
            opening.insert(.init(.system, guide), at: 0)
        }
        return (opening, try written(json["question"], in: scope))
    }

    private func written(_ turns: PromptJSON, in scope: TemplateScope) throws(PromptError)
        -> [ChatRequest.Message]
    {
        var messages: [ChatRequest.Message] = []
        for turn in turns.operands.map(\.operands) {
            let text = try scope.writing(turn[1])
            if let role = ChatRequest.Message.Role(rawValue: turn[0].text), !text.trimmed().isEmpty
            {
                messages.append(.init(role, text))
            }
        }
        return messages
    }
}

/// The names that a template can see. Statements are run here, and expressions in an extension.
struct TemplateScope {
    var names: [String: PromptJSON] = [:]

    /// What a block writes. Its assignments end with it.
    func writing(_ block: PromptJSON) throws(PromptError) -> String {
        var inner = self
        return try inner.run(block)
    }

    private mutating func run(_ block: PromptJSON) throws(PromptError) -> String {
        var text = ""
        for node in block.operands.map(\.operands) {
            switch node[0].text {
            case "text": text += node[1].text
            case "print": text += try value(node[1]).pythonText
            case "set": names[node[1].text] = try lookUp(node[2])
            case "scope": text += try writing(node[1])
            case "if": text += try run(node[try value(node[1]).isTruthy ? 2 : 3])
            default: text += try loop(node[1].operands.map(\.text), node[2], node[3], node[4])
            }
        }
        return text
    }

    private func loop(
        _ targets: [String], _ source: PromptJSON, _ body: PromptJSON, _ otherwise: PromptJSON
    ) throws(PromptError) -> String {
        let items = try value(source).elements()
        var text = items.isEmpty ? try writing(otherwise) : ""
        for (index, item) in items.enumerated() {
            let parts = targets.count == 1 ? [item] : try item.elements()
            guard parts.count == targets.count else { throw item.unfit(for: "unpacking") }
            var inner = self
            for (name, part) in zip(targets, parts) { inner.names[name] = part }
            inner.names["loop"] = [
                "index": .integer(index + 1), "index0": .integer(index), "first": .bool(index == 0),
                "last": .bool(index == items.count - 1), "length": .integer(items.count),
            ]
            text += try inner.run(body)
        }
        return text
    }
}
