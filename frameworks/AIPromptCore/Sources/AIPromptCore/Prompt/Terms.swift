import Foundation

/// How inputs are compared, as `docs/requests.md` defines it. Swift's `String` equates texts that
/// Python tells apart, so this works on code points.
typealias CodePoints = [Unicode.Scalar]

enum Terms {
    private static let gramLength = 4
    private static let firstUnspacedScript: Unicode.Scalar = "\u{2E80}"

    private enum Kind {
        case digit, letter, separator, single
    }

    /// NFC, each code point in lower case, and each run of ASCII white space as one space.
    static func fold(_ text: String) -> CodePoints {
        let lowered = composed(text).flatMap { $0.properties.lowercaseMapping.unicodeScalars }
        return Array(lowered.split(whereSeparator: \.isBlank).joined(separator: [" "]))
    }

    /// Each word's character 4-grams and each pair of adjacent words, once, in order.
    static func of(_ key: CodePoints) -> [CodePoints] {
        let words = words(in: key)
        let pairs = zip([[]] + words, words).map { $0 + ["\n"] + $1 }
        var seen = Set<CodePoints>()
        return (words.flatMap(grams) + pairs).filter { seen.insert($0).inserted }
    }

    /// Foundation alone misses a Hangul syllable's loose final, and swallows U+11A7 as if it were one.
    private static func composed(_ text: String) -> some Sequence<Unicode.Scalar> {
        text.unicodeScalars.split(separator: "\u{11A7}", omittingEmptySubsequences: false)
            .map {
                String($0).decomposedStringWithCanonicalMapping
                    .precomposedStringWithCanonicalMapping.unicodeScalars
            }
            .joined(separator: ["\u{11A7}"])
    }

    private static func grams(of word: CodePoints) -> [CodePoints] {
        let padded = [" "] + word + [" "]
        return (0...max(0, padded.count - gramLength)).map {
            Array(padded[$0...].prefix(gramLength))
        }
    }

    private static func words(in key: CodePoints) -> [CodePoints] {
        var words: [CodePoints] = []
        var previous = Kind.separator
        for scalar in key {
            let kind = kind(of: scalar)
            switch kind {
            case .digit where previous != .digit: words.append(["0"])
            case .letter where previous == .letter: words[words.count - 1].append(scalar)
            case .letter, .single: words.append([scalar])
            case .digit, .separator: break
            }
            previous = kind
        }
        return words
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
