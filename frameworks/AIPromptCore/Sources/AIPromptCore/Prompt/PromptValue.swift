/// A type that can be an input of a prompt.
public protocol PromptValue: Sendable {
    var promptValue: PromptJSON { get }
}

extension PromptValue where Self: RawRepresentable, RawValue == String {
    public var promptValue: PromptJSON { .string(rawValue) }
}

extension String: PromptValue {
    public var promptValue: PromptJSON { .string(self) }
}

extension Int: PromptValue {
    public var promptValue: PromptJSON { .integer(self) }
}

extension Double: PromptValue {
    public var promptValue: PromptJSON { .number(self) }
}

extension Bool: PromptValue {
    public var promptValue: PromptJSON { .bool(self) }
}

extension PromptJSON: PromptValue {
    public var promptValue: PromptJSON { self }
}

extension Array: PromptValue where Element: PromptValue {
    public var promptValue: PromptJSON { .array(map(\.promptValue)) }
}

extension Optional: PromptValue where Wrapped: PromptValue {
    public var promptValue: PromptJSON { self?.promptValue ?? .null }
}
