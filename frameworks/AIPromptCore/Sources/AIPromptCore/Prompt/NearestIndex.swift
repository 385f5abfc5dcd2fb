import Foundation

/// BM25 over a pool's keys, with the neighbours' vote. `docs/requests.md` defines the steps.
struct NearestIndex: Sendable {
    private static let k1 = 1.2
    private static let b = 0.75
    private static let shortlist = 48
    private static let ridge = 0.5
    // Scores are compared at this grain, so that the order of a sum cannot change the choice.
    private static let grain = 1e6

    private let keys: [CodePoints]
    private let termIDs: [CodePoints: Int]
    private let termsOf: [[Int]]
    private let postings: [[Int]]
    private let idf: [Double]
    private let lengthWeights: [Double]
    private let norms: [Double]
    /// For each demo, a number for the kind of answer that it has in each output.
    private let facets: [[Int]]
    private let facetCount: Int

    init(keys: [CodePoints], facets: [[String]]) {
        var termIDs: [CodePoints: Int] = [:]
        let termsOf = keys.map { Terms.of($0).map { termIDs.number(for: $0) } }
        var postings = [[Int]](repeating: [], count: termIDs.count)
        for (demo, terms) in termsOf.enumerated() {
            for term in terms { postings[term].append(demo) }
        }
        let size = Double(keys.count)
        let idf = postings.map { Double($0.count) }.map { (held: Double) in
            log(1 + (size - held + 0.5) / (held + 0.5))
        }
        let meanLength = max(Double(termsOf.reduce(0) { $0 + $1.count }) / max(size, 1), 1)
        lengthWeights = termsOf.map { terms in
            let damping: Double = 1 - Self.b + Self.b * (Double(terms.count) / meanLength)
            return (Self.k1 + 1) / (1 + Self.k1 * damping)
        }
        norms = termsOf.map { $0.reduce(0) { $0 + idf[$1] }.squareRoot() }
        var facetIDs: [String: Int] = [:]
        self.facets = facets.map { $0.enumerated().map { facetIDs.number(for: "\($0) \($1)") } }
        facetCount = facetIDs.count
        self.keys = keys
        self.termIDs = termIDs
        self.termsOf = termsOf
        self.postings = postings
        self.idf = idf
    }

    /// The best `count` of the pool, best first, and never a copy of the input itself.
    func nearest(to key: CodePoints, count: Int, vote: Double) -> [Int] {
        var shared = [Double](repeating: 0, count: keys.count)
        var mass = 0.0
        for term in Terms.of(key).compactMap({ termIDs[$0] }) {
            mass += idf[term]
            for demo in postings[term] { shared[demo] += idf[term] }
        }
        let allowed = keys.indices.filter { keys[$0] != key }
        let similarity = zip(shared, lengthWeights).map(*)
        var ranked = Self.bestFirst(allowed) { similarity[$0] }
        let neighbours = ranked.prefix(Self.shortlist).filter { shared[$0] > 0 }
        if vote > 0, !neighbours.isEmpty {
            let cosines = neighbours.map { shared[$0] / (norms[$0] * mass.squareRoot()) }
            var support = [Double](repeating: 0, count: facetCount)
            for (demo, weight) in zip(neighbours, Self.solve(gram(of: neighbours), cosines)) {
                for facet in facets[demo] { support[facet] += weight }
            }
            let best = similarity[ranked[0]]
            ranked = Self.bestFirst(allowed) { demo in
                similarity[demo] / best + vote * facets[demo].reduce(0) { $0 + support[$1] }
            }
        }
        return Array(ranked.prefix(count))
    }

    /// The cosines between the neighbours, with the ridge on the diagonal.
    private func gram(of neighbours: [Int]) -> [[Double]] {
        var held = [Double](repeating: 0, count: idf.count)
        return neighbours.map { row in
            for term in termsOf[row] { held[term] = idf[term] }
            defer { for term in termsOf[row] { held[term] = 0 } }
            return neighbours.map { column in
                let shared = termsOf[column].reduce(0) { $0 + held[$1] }
                return shared / (norms[row] * norms[column]) + (row == column ? Self.ridge : 0)
            }
        }
    }

    /// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
    private static func solve(_ matrix: [[Double]], _ target: [Double]) -> [Double] {
        var rows = zip(matrix, target).map { $0 + [$1] }
        for pivot in rows.indices {
            let lead = rows[pivot]
            for row in rows.indices where row != pivot {
                let factor = rows[row][pivot] / lead[pivot]
                for column in pivot..<lead.count { rows[row][column] -= factor * lead[column] }
            }
        }
        return rows.indices.map { rows[$0][target.count] / rows[$0][$0] }
    }

    /// A tie goes to the demo that comes first in the pool.
    private static func bestFirst(_ demos: [Int], score: (Int) -> Double) -> [Int] {
        demos.map { (-(score($0) * grain + 0.5).rounded(.down), $0) }.sorted(by: <).map(\.1)
    }
}

extension Dictionary where Value == Int {
    /// Numbers the keys in the order in which they first appear.
    fileprivate mutating func number(for key: Key) -> Int {
        if let known = self[key] { return known }
        let next = count
        self[key] = next
        return next
    }
}
