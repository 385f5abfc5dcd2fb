const K1 = 1.2;
const B = 0.75;
const SHORTLIST = 48;
const RIDGE = 0.5;
// Scores are compared at this grain, so that the order of a sum cannot change the choice.
const GRAIN = 1e6;

interface Term {
  idf: number;
  holders: Entry[];
}

interface Entry {
  demo: Demo;
  terms: Set<Term>;
  facets: string[];
  norm: number;
}

/** BM25 over a pool's keys, with the neighbours' vote. `docs/requests.md` defines the steps. */
class NearestIndex {
  private readonly terms = new Map<string, Term>();
  private readonly entries: Entry[];
  private readonly meanLength: number;

  constructor(pool: Demo[]) {
    this.entries = pool.map((demo) => this.entered(demo));
    for (const term of this.terms.values()) {
      const held = term.holders.length;
      term.idf = Math.log(1 + (pool.length - held + 0.5) / (held + 0.5));
    }
    for (const entry of this.entries) entry.norm = normOf(entry.terms);
    this.meanLength = Math.max(sum(this.entries, (entry) => entry.terms.size) / pool.length, 1);
  }

  /** The best `count` of the pool, best first, and never a copy of the input itself. */
  nearest(key: string, count: number, vote: number): Demo[] {
    const known = terms(key).flatMap((term) => this.terms.get(term) ?? []);
    const shared = new Tally<Entry>();
    for (const term of known) for (const entry of term.holders) shared.add(entry, term.idf);
    const similarity = (entry: Entry) =>
      shared.of(entry) * ((K1 + 1) / (1 + K1 * (1 - B + B * (entry.terms.size / this.meanLength))));

    const allowed = this.entries.filter((entry) => entry.demo.key !== key);
    let ranked = bestFirst(allowed, similarity);
    const neighbours = ranked.slice(0, SHORTLIST).filter((entry) => shared.of(entry) > 0);
    if (vote && neighbours.length) {
      const norm = normOf(known);
      const target = neighbours.map((entry) => shared.of(entry) / (entry.norm * norm));
      const support = new Tally<string>();
      solve(gram(neighbours), target).forEach((weight, at) => {
        for (const facet of neighbours[at]!.facets) support.add(facet, weight);
      });
      const best = similarity(ranked[0]!);
      ranked = bestFirst(
        allowed,
        (entry) => similarity(entry) / best + vote * sum(entry.facets, (facet) => support.of(facet)),
      );
    }
    return ranked.slice(0, count).map((entry) => entry.demo);
  }

  private entered(demo: Demo): Entry {
    const facets = (demo.facets ?? []).map((facet, output) => `${output} ${facet}`);
    const entry: Entry = { demo, terms: new Set(), facets, norm: 0 };
    for (const text of terms(demo.key)) {
      const term = this.terms.get(text) ?? { idf: 0, holders: [] };
      this.terms.set(text, term);
      term.holders.push(entry);
      entry.terms.add(term);
    }
    return entry;
  }
}

class Tally<Key> {
  private readonly totals = new Map<Key, number>();

  of(key: Key): number {
    return this.totals.get(key) ?? 0;
  }

  add(key: Key, amount: number): void {
    this.totals.set(key, this.of(key) + amount);
  }
}

function sum<Item>(items: Iterable<Item>, amount: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

function normOf(held: Iterable<Term>): number {
  return Math.sqrt(sum(held, (term) => term.idf));
}

/** The cosines between the neighbours, with the ridge on the diagonal. */
function gram(neighbours: Entry[]): number[][] {
  return neighbours.map((row) =>
    neighbours.map((column) => {
      const shared = sum(column.terms, (term) => (row.terms.has(term) ? term.idf : 0));
      return shared / (row.norm * column.norm) + (row === column ? RIDGE : 0);
    }),
  );
}

/** Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting. */
function solve(matrix: number[][], target: number[]): number[] {
  const rows = matrix.map((row, at) => [...row, target[at]!]);
  for (const [pivot, lead] of rows.entries()) {
    for (const row of rows.filter((other) => other !== lead)) {
      const factor = row[pivot]! / lead[pivot]!;
      for (let column = pivot; column < lead.length; column++) row[column]! -= factor * lead[column]!;
    }
  }
  return rows.map((row, at) => row[target.length]! / row[at]!);
}

/** The sort is stable, so a tie goes to the demo that comes first in the pool. */
function bestFirst(entries: Entry[], score: (entry: Entry) => number): Entry[] {
  return entries
    .map((entry) => ({ entry, rank: Math.floor(score(entry) * GRAIN + 0.5) }))
    .sort((first, second) => second.rank - first.rank)
    .map(({ entry }) => entry);
}
