/// Cuts text at the first stop sequence, since the model has no such setting.
struct StopFilter {
    private let stops: [[Unicode.Scalar]]

    init(_ stops: [String]) {
        self.stops = stops.filter { !$0.isEmpty }.map { Array($0.unicodeScalars) }
    }

    var isEmpty: Bool { stops.isEmpty }

    /// What precedes the first stop sequence, if there is one.
    func cut(_ text: String) -> String? {
        prefix(of: text) { rest, stop in rest.starts(with: stop) }
    }

    /// The text without an end that may yet grow into a stop sequence.
    func settled(_ text: String) -> String {
        prefix(of: text) { rest, stop in stop.starts(with: rest) } ?? text
    }

    private func prefix(
        of text: String, before isEnd: (Substring.UnicodeScalarView, [Unicode.Scalar]) -> Bool
    ) -> String? {
        let scalars = text.unicodeScalars
        let end = scalars.indices.first { index in stops.contains { isEnd(scalars[index...], $0) } }
        return end.map { String(scalars[..<$0]) }
    }
}
