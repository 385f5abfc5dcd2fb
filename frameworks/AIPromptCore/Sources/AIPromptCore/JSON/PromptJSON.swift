/// A JSON value that keeps the order of its keys, because a model sees that order.
public enum PromptJSON: Sendable, Hashable {
    case null
    case bool(Bool)
    case integer(Int)
    case number(Double)
    case string(String)
    case array([PromptJSON])
    case object([Member])

    public struct Member: Sendable, Hashable {
        public var key: String
        public var value: PromptJSON

        public init(_ key: String, _ value: PromptJSON) {
            self.key = key
            self.value = value
        }
    }

    /// An object's member, or `null` if there is none.
    public subscript(key: String) -> PromptJSON {
        members?.last { $0.key == key }?.value ?? .null
    }

    public var isNull: Bool { self == .null }
    public var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
    public var string: String? { if case .string(let value) = self { value } else { nil } }
    public var items: [PromptJSON]? { if case .array(let value) = self { value } else { nil } }
    public var members: [Member]? { if case .object(let value) = self { value } else { nil } }

    public var integer: Int? {
        if case .integer(let value) = self { value } else { number.flatMap(Int.init(exactly:)) }
    }

    public var number: Double? {
        switch self {
        case .integer(let value): Double(value)
        case .number(let value): value
        default: nil
        }
    }
}

extension PromptJSON: CustomStringConvertible {
    /// One line as the model is shown it: `", "` and `": "`, real characters, and 3 for 3.0.
    public var description: String {
        switch self {
        case .null: "null"
        case .bool(let value): String(value)
        case .integer(let value): String(value)
        case .number(let value): Self.spell(value)
        case .string(let value): Self.quote(value)
        case .array(let items): "[" + items.map(\.description).joined(separator: ", ") + "]"
        case .object(let members):
            "{" + members.map { "\(Self.quote($0.key)): \($0.value)" }.joined(separator: ", ") + "}"
        }
    }

    /// A string as it is, and anything else as JSON.
    var text: String { string ?? description }

    private static func spell(_ value: Double) -> String {
        // Python, whose spelling was measured, turns to exponents at 1e16; Swift does at 2^53.
        guard abs(value) < 1e16, let whole = Int(exactly: value) else { return String(value) }
        return abs(value) < 1e15 ? String(whole) : "\(whole).0"
    }

    static let shortEscapes: [(character: Unicode.Scalar, letter: Unicode.Scalar)] = [
        ("\"", "\""), ("\\", "\\"), ("\n", "n"), ("\r", "r"), ("\t", "t"), ("\u{8}", "b"),
        ("\u{c}", "f"),
    ]

    private static func quote(_ text: String) -> String {
        var result = "\""
        for scalar in text.unicodeScalars {
            if scalar >= " ", scalar != "\"", scalar != "\\" {
                result.unicodeScalars.append(scalar)
            } else if let escape = shortEscapes.first(where: { $0.character == scalar }) {
                result += "\\\(escape.letter)"
            } else {
                result += (scalar.value < 16 ? "\\u000" : "\\u00") + String(scalar.value, radix: 16)
            }
        }
        return result + "\""
    }
}

extension PromptJSON: ExpressibleByStringLiteral, ExpressibleByArrayLiteral,
    ExpressibleByDictionaryLiteral
{
    public init(stringLiteral value: String) { self = .string(value) }
    public init(arrayLiteral items: PromptJSON...) { self = .array(items) }
    public init(dictionaryLiteral members: (String, PromptJSON)...) {
        self = .object(members.map { Member($0, $1) })
    }
}
