//! Damages valid input in seeded ways. `FUZZ_ROUNDS` makes each test try more than its usual few thousand.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

/// What parsers tend to get wrong, between bars.
const AWKWARD: &str = "|0|-1|1e999|4294967296|18446744073709551615|null|true|\"\"|[]|{}|[null]|\n|\r\n|\r|\0| |é|İ|😀|\u{feff}|\
                       \\ud800|/|\\|:|@|[|]|-|~|.|*|!|,|'|$(x)";

/// Has `check` look at many damaged copies of `samples`. If it panics, the input is printed.
pub fn fuzz(samples: &[impl AsRef<[u8]>], mut check: impl FnMut(&[u8])) {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(3_000, |rounds| rounds.parse().expect("FUZZ_ROUNDS is a number"));
    let awkward: Vec<&str> = AWKWARD.split('|').collect();
    for round in 0..rounds {
        let random = &mut StdRng::seed_from_u64(round);
        let mut input = samples.choose(random).unwrap().as_ref().to_vec();
        for _ in 0..random.random_range(1..=4) {
            let other = samples.choose(random).unwrap().as_ref();
            let (place, piece) = (span(&input, random), &other[span(other, random)]);
            let replacement = match random.random_range(0..8) {
                0 => vec![random.random()],
                1 => vec![0xff; random.random_range(1..10)],
                2 => piece.to_vec(),
                3 => [&input[place.clone()], piece].concat(),
                4 => input[place.clone()].repeat(random.random_range(2..20)),
                _ => awkward.choose(random).unwrap().as_bytes().to_vec(),
            };
            input.splice(place, replacement);
        }
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| check(&input))) {
            eprintln!("round {round} failed on b\"{}\"", input.escape_ascii());
            resume_unwind(panic);
        }
    }
}

/// A few bytes, or a whole word, JSON value or line, so that the damage often gets past the outer syntax.
fn span(bytes: &[u8], random: &mut StdRng) -> std::ops::Range<usize> {
    let at = random.random_range(0..=bytes.len());
    let borders: &[u8] = [&b""[..], b" \n\":,/@", b":,{}[]", b":,{}[]", b"\n"].choose(random).unwrap();
    if borders.is_empty() {
        return at..bytes.len().min(at + random.random_range(0..4));
    }
    let is_border = |byte| borders.contains(byte);
    let start = bytes[..at].iter().rposition(is_border).map_or(0, |border| border + 1);
    start..bytes[at..].iter().position(is_border).map_or(bytes.len(), |length| at + length)
}
