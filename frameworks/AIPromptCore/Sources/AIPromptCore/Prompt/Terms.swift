import Foundation

/// How inputs are compared, as `docs/requests.md` defines it. Swift's `String` equates texts that
/// Python tells apart, so this works on code points.
typealias CodePoints = [Unicode.Scalar]

enum Terms {
    private static let gramLength = 4
    private static let firstUnspacedScript: Unicode.Scalar = "\u{2E80}"

    enum Kind {
        case digit, letter, separator, single
    }

    /// NFC, each code point in lower case, and each run of ASCII white space as one space.
    static func fold(_ text: String) -> CodePoints {
        Array(
            lowered(composed(text)[...]).split(whereSeparator: \.isBlank).joined(separator: [" "]))
    }

    static func lowered(_ text: ArraySlice<Unicode.Scalar>) -> CodePoints {
        guard text.allSatisfy(\.isASCII) else {
            return text.flatMap { $0.properties.lowercaseMapping.unicodeScalars }
        }
        return text.map { "A"..."Z" ~= $0 ? Unicode.Scalar(UInt8($0.value + 32)) : $0 }
    }

    /// Each word's character 4-grams and each pair of adjacent words, once, in order.
    static func of(_ key: CodePoints) -> [CodePoints] {
        let words = spans(in: key).map { $0.kind == .digit ? ["0"] : Array(key[$0.range]) }
        let pairs = zip([[]] + words, words).map { $0 + ["\n"] + $1 }
        var seen = Set<CodePoints>()
        return (words.flatMap(grams) + pairs).filter { seen.insert($0).inserted }
    }

    /// Foundation alone misses a Hangul syllable's loose final, and swallows U+11A7 as if it were one.
    static func composed(_ text: String) -> CodePoints {
        if text.utf8.allSatisfy({ $0 < 0x80 }) { return Array(text.unicodeScalars) }
        let parts = text.unicodeScalars.split(
            separator: "\u{11A7}", omittingEmptySubsequences: false
        )
        .map {
            String($0).decomposedStringWithCanonicalMapping
                .precomposedStringWithCanonicalMapping.unicodeScalars
        }
        return Array(parts.joined(separator: ["\u{11A7}"]))
    }

    private static func grams(of word: CodePoints) -> [CodePoints] {
        let padded = [" "] + word + [" "]
        return (0...max(0, padded.count - gramLength)).map {
            Array(padded[$0...].prefix(gramLength))
        }
    }

    /// The place of each word, and what it is made of.
    static func spans(in text: CodePoints) -> [(kind: Kind, range: Range<Int>)] {
        var spans: [(kind: Kind, range: Range<Int>)] = []
        for (at, scalar) in text.enumerated() {
            let kind = kind(of: scalar)
            if kind != .single, let last = spans.last, last.kind == kind {
                spans[spans.count - 1].range = last.range.lowerBound..<at + 1
            } else {
                spans.append((kind, at..<at + 1))
            }
        }
        return spans.filter { $0.kind != .separator }
    }

    private static func kind(of scalar: Unicode.Scalar) -> Kind {
        switch scalar.properties.generalCategory {
        case .decimalNumber: .digit
        case .uppercaseLetter, .lowercaseLetter, .titlecaseLetter, .modifierLetter, .otherLetter,
            .nonspacingMark, .spacingMark, .enclosingMark:
            scalar < firstUnspacedScript ? .letter : .single
        case .spaceSeparator, .lineSeparator, .paragraphSeparator, .control: .separator
        default: .single
        }
    }
}
