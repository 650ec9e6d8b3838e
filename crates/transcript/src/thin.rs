//! Takes the middle out of a line's long strings, so that the parser need not walk through them.
//!
//! A parser stops at every escape, and tool output is full of them. Finding only where strings end
//! needs no branch per escape, and is several times faster. A reader parses the thinned line first,
//! and turns to the whole line if it finds that it needs any of the text.

use wide::u8x16;

use crate::shrink::is_boundary;

/// What stands in place of the middle of a string.
pub(crate) const GAP: char = '\u{fffc}';
const BLOCK: usize = 64;
/// A shorter line, or a shorter middle, is not worth it.
const SHORTEST_LINE: usize = 1024;
const SHORTEST_GAP: usize = 160;

/// `line` with at least `ends` bytes left at each end of every string; `None` if none is long.
pub(crate) fn thin(line: &str, ends: usize) -> Option<String> {
    if line.len() < SHORTEST_LINE {
        return None;
    }
    let (blocks, rest) = line.as_bytes().as_chunks::<BLOCK>();
    let mut last = [b' '; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    let (mut thinned, mut copied) = (String::new(), 0);
    let (mut escape_carry, mut in_string, mut opened) = (0, false, 0);
    for (at, block) in (0..).step_by(BLOCK).zip(blocks.iter().chain([&last])) {
        let quotes = matches(block, b'"') & !escaped(matches(block, b'\\'), &mut escape_carry);
        if quotes == 0 {
            continue;
        }
        let closed = at + quotes.trailing_zeros() as usize;
        if in_string
            && closed - opened > 2 * ends + SHORTEST_GAP
            && let Some((from, to)) = middle(&line.as_bytes()[opened..closed], ends)
        {
            thinned.reserve(SHORTEST_LINE * 2);
            thinned.push_str(&line[copied..opened + from]);
            thinned.push(GAP);
            copied = opened + to;
        }
        in_string ^= quotes.count_ones() % 2 == 1;
        opened = at + BLOCK - quotes.leading_zeros() as usize;
    }
    (copied > 0).then(|| thinned + &line[copied..])
}

fn middle(string: &[u8], ends: usize) -> Option<(usize, usize)> {
    let from = (ends..string.len()).find(|&at| is_boundary(string, at))?;
    let to = (from..string.len() - ends).rfind(|&at| is_boundary(string, at))?;
    Some((from, to))
}

/// One bit for each byte of the block that equals `byte`.
#[inline]
fn matches(block: &[u8; BLOCK], byte: u8) -> u64 {
    let lanes = block.as_chunks::<16>().0.iter().rev();
    let masks = lanes.map(|&lane| u8x16::from(lane).simd_eq(u8x16::splat(byte)).to_bitmask());
    masks.fold(0, |bits, mask| bits << 16 | u64::from(mask))
}

/// One bit for each byte that follows an odd run of backslashes. `carry` is that bit for the
/// block's first byte, and becomes the one for the next block.
///
/// A subtraction borrows along each run, which leaves the run's parity in the bit after it. The
/// method is simdjson's.
#[inline]
fn escaped(backslashes: u64, carry: &mut u64) -> u64 {
    const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    let escaping = backslashes & !*carry;
    let runs = (escaping << 1 | ODD_BITS).wrapping_sub(escaping) ^ ODD_BITS;
    let escaped = runs ^ (backslashes | *carry);
    *carry = (runs & backslashes) >> 63;
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_middles_of_long_strings_go() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut gaps = 0;
        for _ in 0..300 {
            let mut string = || {
                let length = if rng.bool() { rng.usize(..20) } else { rng.usize(..900) };
                (0..length)
                    .map(|_| rng.choice(['\\', '"', '\n', '\u{1}', 'é', 'a']).unwrap())
                    .collect()
            };
            let whole: [String; 8] = std::array::from_fn(|_| string());
            let Some(line) = thin(&serde_json::to_string(&whole).unwrap(), 16) else { continue };
            let thinned: [String; 8] = serde_json::from_str(&line).unwrap();
            for (whole, thinned) in whole.iter().zip(&thinned) {
                match thinned.split_once(GAP) {
                    Some((head, tail)) => {
                        assert!(whole.starts_with(head) && whole.ends_with(tail));
                        gaps += 1;
                    }
                    None => assert!(whole == thinned && whole.len() < 400),
                }
            }
        }
        assert!(gaps > 300);
    }
}
