/** BM25 over a pool's keys, with the neighbours' vote. `docs/requests.md` defines the steps. */
internal class NearestIndex(private val keys: List<String>, facetsOfDemos: List<List<Any?>>) {
    private val termIds = HashMap<String, Int>()
    private val termsOf = keys.map { key -> terms(key).map { termIds.getOrPut(it) { termIds.size } } }
    private val postings = List(termIds.size) { mutableListOf<Int>() }

    init {
        termsOf.forEachIndexed { demo, terms -> terms.forEach { postings[it].add(demo) } }
    }

    private val idf =
        postings.map { ln(1 + (keys.size - it.size + 0.5) / (it.size + 0.5)) }.toDoubleArray()
    private val meanLength = maxOf(termsOf.sumOf { it.size }.toDouble() / maxOf(keys.size, 1), 1.0)
    private val lengthWeights =
        termsOf.map { (K1 + 1) / (1 + K1 * (1 - B + B * (it.size / meanLength))) }
    private val norms = termsOf.map { terms -> sqrt(terms.sumOf { idf[it] }) }
    private val facets = facetsOfDemos.map { it.withIndex().toList() }

    /** The best `count` of the pool, best first, and never a copy of the input itself. */
    fun nearest(key: String, count: Int, vote: Double): List<Int> {
        val known = terms(key).mapNotNull { termIds[it] }
        val shared = DoubleArray(keys.size)
        for (term in known) for (demo in postings[term]) shared[demo] += idf[term]
        fun similarity(demo: Int) = shared[demo] * lengthWeights[demo]

        val allowed = keys.indices.filter { keys[it] != key }
        val ranked = bestFirst(allowed, ::similarity)
        val neighbours = ranked.take(SHORTLIST).filter { shared[it] > 0 }
        if (vote == 0.0 || neighbours.isEmpty()) return ranked.take(count)

        val norm = sqrt(known.sumOf { idf[it] })
        val weights = solve(gram(neighbours), neighbours.map { shared[it] / (norms[it] * norm) })
        val support = HashMap<IndexedValue<Any?>, Double>()
        for ((demo, weight) in neighbours.zip(weights)) {
            for (facet in facets[demo]) support[facet] = (support[facet] ?: 0.0) + weight
        }
        val best = similarity(ranked[0])
        return bestFirst(allowed) { demo ->
            similarity(demo) / best + vote * facets[demo].sumOf { support[it] ?: 0.0 }
        }.take(count)
    }

    /** The cosines between the neighbours, with the ridge on the diagonal. */
    private fun gram(neighbours: List<Int>): List<List<Double>> {
        val held = DoubleArray(idf.size)
        return neighbours.map { row ->
            for (term in termsOf[row]) held[term] = idf[term]
            neighbours.map { column ->
                val cosine = termsOf[column].sumOf { held[it] } / (norms[row] * norms[column])
                if (row == column) cosine + RIDGE else cosine
            }.also { for (term in termsOf[row]) held[term] = 0.0 }
        }
    }

    /** Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting. */
    private fun solve(matrix: List<List<Double>>, target: List<Double>): List<Double> {
        val rows = matrix.zip(target) { row, last -> (row + last).toDoubleArray() }
        for ((pivot, lead) in rows.withIndex()) {
            for (row in rows.filter { it !== lead }) {
                val factor = row[pivot] / lead[pivot]
                for (column in pivot until lead.size) row[column] -= factor * lead[column]
            }
        }
        return rows.mapIndexed { index, row -> row.last() / row[index] }
    }

    /** The sort is stable, so a tie goes to the demo that comes first in the pool. */
    private fun bestFirst(demos: List<Int>, score: (Int) -> Double): List<Int> =
        demos.map { it to floor(score(it) * GRAIN + 0.5) }
            .sortedByDescending { it.second }.map { it.first }

    private companion object {
        const val K1 = 1.2
        const val B = 0.75
        const val SHORTLIST = 48
        const val RIDGE = 0.5
        // Scores are compared at this grain, so that the order of a sum cannot change the choice.
        const val GRAIN = 1e6
    }
}
