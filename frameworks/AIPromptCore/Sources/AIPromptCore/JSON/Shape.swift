/// The part of JSON Schema that guided generation can express.
indirect enum Shape: Sendable {
    case boolean
    case integer(minimum: Int?, maximum: Int?)
    case listedIntegers([Int])
    case number(minimum: Double?, maximum: Double?)
    case text(pattern: String?)
    case date(withTime: Bool)
    case labels([String])
    case list(Shape, minimum: Int?, maximum: Int?)
    case object([Property])
    case union([Shape])
    case nullable(Shape)

    struct Property: Sendable {
        let name: String
        let description: String?
        let shape: Shape
        let isRequired: Bool

        var isNullable: Bool { if case .nullable = shape { true } else { false } }
    }

    /// The value with its keys in declared order, and null for those that may be and are absent.
    func arranged(_ value: PromptJSON) -> PromptJSON {
        switch (self, value) {
        case (.nullable(let shape), _): return shape.arranged(value)
        case (.list(let shape, _, _), .array(let items)): return .array(items.map(shape.arranged))
        case (.union(let shapes), _):
            return shapes.first { $0.problem(with: value) == nil }?.arranged(value) ?? value
        case (.object(let properties), .object(let members)):
            let declared = properties.filter { $0.isNullable || !value[$0.name].isNull }
            let others = members.filter { member in !properties.contains { $0.name == member.key } }
            return .object(
                declared.map { .init($0.name, $0.shape.arranged(value[$0.name])) } + others)
        default: return value
        }
    }

    /// Where and how the value breaks the schema, if it does.
    func problem(with value: PromptJSON, at path: String = "$") -> String? {
        switch (self, value) {
        case (.nullable(let shape), _):
            return value.isNull ? nil : shape.problem(with: value, at: path)
        case (.list(let shape, let minimum, let maximum), .array(let items)):
            guard isWithin(items.count, minimum, maximum) else {
                return "\(path) cannot have \(items.count) items"
            }
            return items.indices.lazy
                .compactMap { shape.problem(with: items[$0], at: "\(path)[\($0)]") }.first
        case (.object(let properties), .object(let members)):
            for member in members where !properties.contains(where: { $0.name == member.key }) {
                return "\(path).\(member.key) is not declared"
            }
            return properties.lazy.filter { $0.isRequired || !value[$0.name].isNull }
                .compactMap { $0.shape.problem(with: value[$0.name], at: "\(path).\($0.name)") }
                .first
        default: return admits(value) ? nil : "\(path) cannot be \(value.description.prefix(60))"
        }
    }

    private func admits(_ value: PromptJSON) -> Bool {
        switch self {
        case .boolean: value.bool != nil
        case .integer(let minimum, let maximum): isWithin(value.integer, minimum, maximum)
        case .listedIntegers(let listed): listed.contains { $0 == value.integer }
        case .number(let minimum, let maximum):
            isWithin(
                value.number, minimum ?? -.greatestFiniteMagnitude,
                maximum ?? .greatestFiniteMagnitude)
        case .text(let pattern):
            value.string.map { text in pattern.map { matches(text, $0) } ?? true } ?? false
        case .date(let withTime):
            value.string.map(withTime ? ISODateTime.isValid : ISODate.isValid) ?? false
        case .labels(let labels): labels.contains { $0 == value.string }
        case .union(let shapes): shapes.contains { $0.problem(with: value) == nil }
        case .list, .object, .nullable: false
        }
    }

    private func matches(_ text: String, _ pattern: String) -> Bool {
        (try? Regex(pattern).firstMatch(in: text)) != nil
    }

    private func isWithin<Number: Comparable>(_ value: Number?, _ low: Number?, _ high: Number?)
        -> Bool
    {
        value.map { $0 >= low ?? $0 && $0 <= high ?? $0 } ?? false
    }
}
