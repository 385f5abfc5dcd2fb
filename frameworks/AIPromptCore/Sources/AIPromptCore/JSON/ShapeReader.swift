extension Shape {
    init(jsonSchema: PromptJSON) throws(PromptError) {
        var reader = ShapeReader(root: jsonSchema)
        self = try reader.read(jsonSchema, at: "$", depth: 0)
    }
}

private struct ShapeReader {
    // References are expanded in place, so these also stop a schema that refers to itself.
    static let maximumDepth = 24
    static let maximumNodes = 2_000

    let root: PromptJSON
    var nodes = 0

    mutating func read(_ schema: PromptJSON, at path: String, depth: Int) throws(PromptError)
        -> Shape
    {
        nodes += 1
        guard depth <= Self.maximumDepth, nodes <= Self.maximumNodes else {
            throw .unsupportedSchema("it is recursive or too large")
        }
        if let reference = schema["$ref"].string {
            let steps = reference.split(separator: "/").map(String.init)
            let target = steps.dropFirst().reduce(root) { $0[$1] }
            guard steps.first == "#", !target.isNull else {
                throw .unsupportedSchema(
                    "\(path) refers to \(reference), which is not in the schema")
            }
            return try read(target, at: path, depth: depth + 1)
        }
        guard let alternatives = alternatives(in: schema) else {
            return try single(schema, at: path, depth: depth)
        }
        var shapes: [Shape] = []
        for alternative in alternatives where alternative["type"] != "null" {
            shapes.append(try read(alternative, at: path, depth: depth + 1))
        }
        guard let first = shapes.first else { throw .unsupportedSchema("\(path) allows no value") }
        let shape = shapes.count == 1 ? first : .union(shapes)
        return shapes.count < alternatives.count ? .nullable(shape) : shape
    }

    private func alternatives(in schema: PromptJSON) -> [PromptJSON]? {
        if let types = schema["type"].items, let members = schema.members {
            return types.prefix(Self.maximumDepth).map { .object(members + [.init("type", $0)]) }
        }
        let only = schema["allOf"].items.flatMap { $0.count == 1 ? $0 : nil }
        return schema["anyOf"].items ?? schema["oneOf"].items ?? only
    }

    private mutating func single(_ schema: PromptJSON, at path: String, depth: Int)
        throws(PromptError) -> Shape
    {
        if let listed = schema["const"].isNull ? schema["enum"].items : [schema["const"]] {
            return try choice(listed.filter { !$0.isNull }, at: path)
        }
        switch schema["type"].string {
        case "boolean": return .boolean
        case "string":
            if schema["format"] == "date" { return .date(withTime: false) }
            if schema["format"] == "date-time" { return .date(withTime: true) }
            return .text(pattern: schema["pattern"].string)
        case "integer":
            let (low, high) = (wholeBound(schema, isLow: true), wholeBound(schema, isLow: false))
            try checkOrder(low, high, at: path)
            return .integer(minimum: low, maximum: high)
        case "number":
            let (low, high) = (bound(schema, isLow: true), bound(schema, isLow: false))
            try checkOrder(low, high, at: path)
            return .number(minimum: low, maximum: high)
        case "array":
            let (low, high) = (schema["minItems"].integer, schema["maxItems"].integer)
            try checkOrder(0, low, at: path)
            try checkOrder(low ?? 0, high, at: path)
            let item = try read(schema["items"], at: "\(path)[]", depth: depth + 1)
            return .list(item, minimum: low, maximum: high)
        case "object": return try object(schema, at: path, depth: depth)
        default: throw .unsupportedSchema("\(path) needs a type")
        }
    }

    private mutating func object(_ schema: PromptJSON, at path: String, depth: Int)
        throws(PromptError) -> Shape
    {
        guard let members = schema["properties"].members else {
            throw .unsupportedSchema("\(path) needs properties")
        }
        let required = Set((schema["required"].items ?? []).compactMap(\.string))
        var properties: [Shape.Property] = []
        for member in members {
            let shape = try read(member.value, at: "\(path).\(member.key)", depth: depth + 1)
            properties.append(
                .init(
                    name: member.key, description: member.value["description"].string, shape: shape,
                    isRequired: required.contains(member.key)))
        }
        return .object(properties)
    }

    private func choice(_ listed: [PromptJSON], at path: String) throws(PromptError) -> Shape {
        let (labels, integers) = (listed.compactMap(\.string), listed.compactMap(\.integer))
        guard !listed.isEmpty, max(labels.count, integers.count) == listed.count else {
            throw .unsupportedSchema("the enum of \(path) has to list texts, or else whole numbers")
        }
        return labels.isEmpty ? .listedIntegers(integers) : .labels(labels)
    }

    private func bound(_ schema: PromptJSON, isLow: Bool) -> Double? {
        isLow
            ? schema["minimum"].number ?? schema["exclusiveMinimum"].number?.nextUp
            : schema["maximum"].number ?? schema["exclusiveMaximum"].number?.nextDown
    }

    private func wholeBound(_ schema: PromptJSON, isLow: Bool) -> Int? {
        schema[isLow ? "minimum" : "maximum"].integer
            ?? bound(schema, isLow: isLow).flatMap { Int(exactly: $0.rounded(isLow ? .up : .down)) }
    }

    private func checkOrder<Number: Comparable>(_ low: Number?, _ high: Number?, at path: String)
        throws(PromptError)
    {
        if let low, let high, low > high {
            throw .unsupportedSchema("the limits of \(path) allow no value")
        }
    }
}
