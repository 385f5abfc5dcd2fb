// How inputs are compared, as prompt-better's `docs/requests.md` defines it.

const GRAM_LENGTH = 4;
// From U+2E80 up are the scripts written without spaces, where each character is a word.
const WORDS = /(\p{Nd}+)|([^\p{N}\p{P}\p{S}\p{Z}\p{C}\u2e80-\u{10ffff}]+)|[^\p{Z}\p{Cc}]/gu;

/** NFC, each code point in lower case, and each run of ASCII white space as one space. */
function fold(text: string): string {
  // Sigma is the one letter whose lower case depends on its neighbours.
  const lowered = text.normalize("NFC").replaceAll("\u03a3", "\u03c3").toLowerCase();
  return lowered.split(/[ \t\r\n]+/).filter(Boolean).join(" ");
}

/** Each word's character 4-grams and each pair of adjacent words, once, in order. */
function terms(key: string): string[] {
  const words = Array.from(key.matchAll(WORDS), ([word, digits]) => (digits ? "0" : word));
  const pairs = words.map((word, at) => `${words[at - 1] ?? ""}\n${word}`);
  return [...new Set([...words.flatMap(grams), ...pairs])];
}

function grams(word: string): string[] {
  const runs = runsOf(word, GRAM_LENGTH);
  return runs.length > 0 ? runs : [` ${word} `];
}
