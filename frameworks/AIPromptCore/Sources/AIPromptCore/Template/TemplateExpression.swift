/// Expressions, with the meaning that they have in Jinja. Undefined is nil.
extension TemplateScope {
    func value(_ expression: PromptJSON) throws(PromptError) -> PromptJSON {
        if let found = try lookUp(expression) { return found }
        throw .invalidInput("the template needs \(Self.path(expression)), which has no value")
    }

    func lookUp(_ expression: PromptJSON) throws(PromptError) -> PromptJSON? {
        let node = expression.operands
        switch node[0].text {
        case "const": return node[1]
        case "name": return names[node[1].text]
        case "get": return try value(node[1]).element(at: value(node[2]))
        case "is defined": return .bool(try lookUp(node[1]) != nil)
        case "is undefined": return .bool(try lookUp(node[1]) == nil)
        case "data": return .string(try lookUp(node[1])?.text ?? "")
        case "is none": return .bool(try lookUp(node[1])?.isNull == true)
        case "if": return try lookUp(node[try value(node[1]).isTruthy ? 2 : 3])
        case "and", "or":
            let left = try value(node[1])
            return left.isTruthy == (node[0] == "or") ? left : try lookUp(node[2])
        case "default":
            guard let given = try lookUp(node[1]) else { return try lookUp(node[2]) }
            return try value(node[3]).isTruthy && !given.isTruthy ? try lookUp(node[2]) : given
        default: return try Self.apply(node[0].text, to: node.dropFirst().map(value))
        }
    }

    private static func apply(_ operation: String, to values: [PromptJSON]) throws(PromptError)
        -> PromptJSON?
    {
        if operation == "list" { return .array(values) }
        let (first, second) = (values[0], values[values.count - 1])
        switch operation {
        case "concat": return .string(values.map(\.pythonText).joined())
        case "paragraphs":
            return .string(values.map(\.text).filter { !$0.isEmpty }.joined(separator: "\n\n"))
        case "csv":
            guard let items = first.items else { throw first.unfit(for: "csv") }
            return .string(items.map(\.pythonText).joined(separator: ", "))
        case "not": return .bool(!first.isTruthy)
        case "eq", "ne": return .bool(first.equals(second) == (operation == "eq"))
        case "in", "notin": return .bool(try second.holds(first) == (operation == "in"))
        case "lt": return .bool(try first.precedes(second))
        case "gt": return .bool(try second.precedes(first))
        case "lteq": return .bool(try !second.precedes(first))
        case "gteq": return .bool(try !first.precedes(second))
        case "add": return try first.adding(second, sign: 1)
        case "subtract": return try first.adding(second, sign: -1)
        case "length": return .integer(try first.elements().count)
        case "first": return try first.elements().first
        case "last": return try first.elements().last
        case "join":
            return .string(
                try first.elements().map(\.pythonText).joined(separator: second.pythonText))
        case "items":
            guard let members = first.members else { throw first.unfit(for: "items()") }
            return .array(members.map { [.string($0.key), $0.value] })
        case "upper": return .string(first.pythonText.uppercased())
        case "lower": return .string(first.pythonText.lowercasedAsInPython)
        case "trim": return .string(first.pythonText.trimmed())
        case "repr": return .string(first.pythonRepr)
        case "json": return .string(first.pythonJSON)
        case "moment": return .string(first.text.pythonMoment(separator: second.text))
        default: throw .invalidInput("this prompt needs a newer AIPromptCore, for \(operation)")
        }
    }

    private static func path(_ expression: PromptJSON) -> String {
        let node = expression.operands
        if node[0] == "get" { return "\(path(node[1])).\(path(node[2]))" }
        return node[0] == "name" || node[0] == "const" ? node[1].text : path(node[1])
    }
}

extension PromptJSON {
    var operands: [PromptJSON] { items ?? [] }

    var isTruthy: Bool { amount.map { $0 != 0 } ?? ((try? elements())?.isEmpty == false) }

    func unfit(for use: String) -> PromptError {
        .invalidInput("the template cannot use \(description.prefix(60)) for \(use)")
    }

    /// What a loop goes over: items, keys or code points.
    func elements() throws(PromptError) -> [PromptJSON] {
        switch self {
        case .array(let items): items
        case .object(let members): members.map { .string($0.key) }
        case .string(let text): text.unicodeScalars.map { .string(String($0)) }
        default: throw unfit(for: "a list")
        }
    }

    /// Python counts true as 1.
    private var amount: Double? { number ?? bool.map { $0 ? 1 : 0 } }

    fileprivate func element(at key: PromptJSON) -> PromptJSON? {
        if let members { return members.last { key.equals(.string($0.key)) }?.value }
        guard case .integer(let index) = key, let all = try? elements() else { return nil }
        let place = index < 0 ? index + all.count : index
        return all.indices.contains(place) ? all[place] : nil
    }

    fileprivate func equals(_ other: PromptJSON) -> Bool {
        switch (self, other) {
        case (.integer(let a), .integer(let b)): a == b
        case (.string(let a), .string(let b)): a.utf8.elementsEqual(b.utf8)
        case (.array(let a), .array(let b)): a.elementsEqual(b) { $0.equals($1) }
        case (.object(let a), .object(let b)):
            a.count == b.count
                && a.allSatisfy { other.element(at: .string($0.key))?.equals($0.value) == true }
        default: (isNull && other.isNull) || (amount != nil && amount == other.amount)
        }
    }

    fileprivate func precedes(_ other: PromptJSON) throws(PromptError) -> Bool {
        if case (.integer(let a), .integer(let b)) = (self, other) { return a < b }
        if let a = amount, let b = other.amount { return a < b }
        guard let a = string, let b = other.string else { throw unfit(for: "a comparison") }
        return a.utf8.lexicographicallyPrecedes(b.utf8)
    }

    fileprivate func holds(_ part: PromptJSON) throws(PromptError) -> Bool {
        guard let text = string?.utf8 else { return try elements().contains(where: part.equals) }
        guard let sought = part.string?.utf8 else { throw part.unfit(for: "a search in text") }
        return sought.isEmpty || text.indices.contains { text[$0...].starts(with: sought) }
    }

    fileprivate func adding(_ other: PromptJSON, sign: Int) throws(PromptError) -> PromptJSON {
        switch (self, other) {
        case (.integer(let a), .integer(let b)):
            let sum = sign > 0 ? a.addingReportingOverflow(b) : a.subtractingReportingOverflow(b)
            if !sum.overflow { return .integer(sum.partialValue) }
        case (.string(let a), .string(let b)) where sign > 0: return .string(a + b)
        case (.array(let a), .array(let b)) where sign > 0: return .array(a + b)
        default:
            if let a = number, let b = other.number { return .number(a + Double(sign) * b) }
        }
        throw unfit(for: "arithmetic")
    }
}
