extension PromptJSON {
    public struct SyntaxError: Error, CustomStringConvertible {
        public let description: String
    }

    /// Strict JSON in UTF-8. Foundation's parsers lose the order of keys.
    public init(parsing bytes: some Sequence<UInt8>) throws(SyntaxError) {
        var parser = JSONParser(bytes: Array(bytes))
        self = try parser.document()
    }
}

private struct JSONParser {
    typealias Failure = PromptJSON.SyntaxError
    static let maximumDepth = 64

    let bytes: [UInt8]
    var position = 0

    mutating func document() throws(Failure) -> PromptJSON {
        let result = try value(depth: 0)
        skipSpace()
        guard position == bytes.count else { throw failure("text follows the value") }
        return result
    }

    private mutating func value(depth: Int) throws(Failure) -> PromptJSON {
        guard depth <= Self.maximumDepth else { throw failure("it is nested too deeply") }
        skipSpace()
        if take("\"") { return .string(try string()) }
        if take("[") {
            var items: [PromptJSON] = []
            while try hasMore(before: "]", isFirst: items.isEmpty) {
                items.append(try value(depth: depth + 1))
            }
            return .array(items)
        }
        if take("{") {
            var members: [PromptJSON.Member] = []
            while try hasMore(before: "}", isFirst: members.isEmpty) {
                try expect("\"")
                let key = try string()
                try expect(":")
                members.append(.init(key, try value(depth: depth + 1)))
            }
            return .object(members)
        }
        if take("null") { return .null }
        if take("true") { return .bool(true) }
        if take("false") { return .bool(false) }
        return try number()
    }

    private mutating func hasMore(before end: String, isFirst: Bool) throws(Failure) -> Bool {
        skipSpace()
        if take(end) { return false }
        if !isFirst { try expect(",") }
        return true
    }

    private mutating func number() throws(Failure) -> PromptJSON {
        let start = position
        _ = take("-")
        var isValid = take("0") || takeDigits()
        if take(".") { isValid = takeDigits() && isValid }
        if take("e") || take("E") {
            _ = take("+") || take("-")
            isValid = takeDigits() && isValid
        }
        let text = String(decoding: bytes[start..<position], as: UTF8.self)
        guard isValid, let number = Double(text), number.isFinite else {
            throw failure("a value is expected")
        }
        return Int(text).map(PromptJSON.integer) ?? .number(number)
    }

    private mutating func string() throws(Failure) -> String {
        var content: [UInt8] = []
        while position < bytes.count, bytes[position] >= UInt8(ascii: " ") {
            let byte = bytes[position]
            position += 1
            switch byte {
            case UInt8(ascii: "\\"): content += try escaped().utf8
            case UInt8(ascii: "\""):
                if let text = String(validating: content, as: UTF8.self) { return text }
                throw failure("a string is not UTF-8")
            default: content.append(byte)
            }
        }
        throw failure("a string is not closed")
    }

    private mutating func escaped() throws(Failure) -> Unicode.Scalar {
        if take("/") { return "/" }
        for escape in PromptJSON.shortEscapes where take(String(escape.letter)) {
            return escape.character
        }
        var value = try codeUnit()
        if (0xD800..<0xDC00).contains(value), take("\\") {
            let low = try codeUnit()
            if (0xDC00..<0xE000).contains(low) {
                value = 0x10000 + (value - 0xD800) << 10 + (low - 0xDC00)
            }
        }
        guard let scalar = Unicode.Scalar(value) else {
            throw failure("half a character is escaped")
        }
        return scalar
    }

    private mutating func codeUnit() throws(Failure) -> UInt32 {
        guard take("u"), position + 4 <= bytes.count else { throw failure("an escape is unknown") }
        let digits = String(decoding: bytes[position..<position + 4], as: UTF8.self)
        guard digits.allSatisfy(\.isHexDigit), let value = UInt32(digits, radix: 16) else {
            throw failure("an escape is unknown")
        }
        position += 4
        return value
    }

    private mutating func expect(_ token: String) throws(Failure) {
        skipSpace()
        guard take(token) else { throw failure("\(token) is expected") }
    }

    private mutating func take(_ token: String) -> Bool {
        guard bytes[position...].starts(with: token.utf8) else { return false }
        position += token.utf8.count
        return true
    }

    private mutating func takeDigits() -> Bool {
        let start = position
        skip { $0 >= UInt8(ascii: "0") && $0 <= UInt8(ascii: "9") }
        return position > start
    }

    private mutating func skipSpace() { skip { Unicode.Scalar($0).isBlank } }

    private mutating func skip(while matches: (UInt8) -> Bool) {
        while position < bytes.count, matches(bytes[position]) { position += 1 }
    }

    private func failure(_ reason: String) -> Failure {
        Failure(description: "not valid JSON at byte \(position): \(reason)")
    }
}

extension Unicode.Scalar {
    /// White space as JSON has it.
    var isBlank: Bool { self == " " || self == "\n" || self == "\t" || self == "\r" }
}
