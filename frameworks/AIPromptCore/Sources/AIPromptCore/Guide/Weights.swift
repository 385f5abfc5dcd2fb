/// A weight for each key of a list, as one character each.
struct Column: Sendable {
    private let scale: Int
    private let levels: [UInt8]

    init(_ json: PromptJSON) {
        scale = json["scale"].integer ?? 0
        levels = Array(json["levels"].text.utf8)
    }

    /// In a double, which holds every such sum exactly on a 32-bit device too.
    func sum(_ rows: [Int]) -> Double {
        Double(scale) * Double(rows.reduce(0) { $0 + Int(levels[$1]) - Int(UInt8(ascii: "P")) })
    }

    func scaled(_ rows: [Int], mass: Double) -> Double {
        (sum(rows) / max(mass, 1).squareRoot()).rounded(.down)
    }
}

/// One linear score.
struct Weights: Sendable {
    /// The stored weight that stands for a score of 1.
    static let unit = 10_000.0

    let bias: Double
    let keys: Column
    let pieces: Column

    init(_ json: PromptJSON) {
        bias = json["bias"].number ?? 0
        keys = Column(json["keys"])
        pieces = Column(json["pieces"])
    }
}

/// How many labels a list may have.
struct Counts: Sendable {
    private let least: Int
    private let most: Int

    init(_ json: PromptJSON) {
        least = json["min_count"].integer ?? 0
        most = json["max_count"].integer ?? .max
    }

    /// The labels whose score is above 0, within the counts, in the given order.
    func aboveZero(_ labels: [PromptJSON], scores: [Double]) -> [PromptJSON] {
        let count = min(max(scores.count { $0 > 0 }, least), most)
        return scores.ranking.prefix(count).sorted().map { labels[$0] }
    }
}

extension [Double] {
    /// The places from the highest score down, ties in the given order.
    var ranking: [Int] { indices.sorted { (self[$1], $0) < (self[$0], $1) } }
}
