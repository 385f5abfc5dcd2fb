// A test-only stand-in for Apple's framework. Its public declarations are Apple's, except `StandIn`.
import Foundation

@attached(extension, conformances: Generable, names: named(init(_:)), named(generatedContent))
@attached(member, names: arbitrary)
public macro Generable(description: String? = nil) =
    #externalMacro(module: "FoundationModelsMacros", type: "GenerableMacro")

@attached(peer)
public macro Guide<T>(description: String? = nil, _ guides: GenerationGuide<T>...) =
    #externalMacro(module: "FoundationModelsMacros", type: "GuideMacro") where T: Generable

@attached(peer)
public macro Guide(description: String) =
    #externalMacro(module: "FoundationModelsMacros", type: "GuideMacro")

public protocol PromptRepresentable {}

public protocol ConvertibleFromGeneratedContent: SendableMetatype {
    init(_ content: GeneratedContent) throws
}

public protocol ConvertibleToGeneratedContent: PromptRepresentable {
    var generatedContent: GeneratedContent { get }
}

public protocol Generable: ConvertibleFromGeneratedContent, ConvertibleToGeneratedContent {
    associatedtype PartiallyGenerated: ConvertibleFromGeneratedContent = Self
    static var generationSchema: GenerationSchema { get }
}

extension Generable {
    public typealias PartiallyGenerated = Self
}

extension Optional: ConvertibleToGeneratedContent, PromptRepresentable
where Wrapped: ConvertibleToGeneratedContent {
    public var generatedContent: GeneratedContent { self?.generatedContent ?? .init(kind: .null) }
}

extension Bool: Generable {
    public static var generationSchema: GenerationSchema { .init(keys: ["type": "boolean"]) }
    public var generatedContent: GeneratedContent { .init(kind: .bool(self)) }
    public init(_ content: GeneratedContent) throws {
        guard case .bool(let value) = content.kind else { throw StandIn.decodingFailure }
        self = value
    }
}

extension String: Generable {
    public static var generationSchema: GenerationSchema { .init(keys: ["type": "string"]) }
    public var generatedContent: GeneratedContent { .init(kind: .string(self)) }
    public init(_ content: GeneratedContent) throws {
        guard case .string(let value) = content.kind else { throw StandIn.decodingFailure }
        self = value
    }
}

extension Double: Generable {
    public static var generationSchema: GenerationSchema { .init(keys: ["type": "number"]) }
    public var generatedContent: GeneratedContent { .init(kind: .number(self)) }
    public init(_ content: GeneratedContent) throws {
        guard case .number(let value) = content.kind else { throw StandIn.decodingFailure }
        self = value
    }
}

extension Int: Generable {
    public static var generationSchema: GenerationSchema { .init(keys: ["type": "integer"]) }
    public var generatedContent: GeneratedContent { Double(self).generatedContent }
    public init(_ content: GeneratedContent) throws {
        self = try StandIn.require(Int(exactly: Double(content)))
    }
}

extension Array: Generable where Element: Generable {
    public typealias PartiallyGenerated = [Element.PartiallyGenerated]
    public static var generationSchema: GenerationSchema {
        DynamicGenerationSchema(arrayOf: .init(type: Element.self)).schema
    }
}

extension Array: ConvertibleToGeneratedContent, PromptRepresentable
where Element: ConvertibleToGeneratedContent {
    public var generatedContent: GeneratedContent { .init(kind: .array(map(\.generatedContent))) }
}

extension Array: ConvertibleFromGeneratedContent where Element: ConvertibleFromGeneratedContent {
    public init(_ content: GeneratedContent) throws {
        guard case .array(let items) = content.kind else { throw StandIn.decodingFailure }
        self = try items.map(Element.init)
    }
}

extension Never: Generable {
    public static var generationSchema: GenerationSchema { .init(keys: [:]) }
    public var generatedContent: GeneratedContent { switch self {} }
    public init(_ content: GeneratedContent) throws { throw StandIn.decodingFailure }
}
