//! Takes `float[]` values out of a text layer before `openusd` parses it, which it does many times
//! slower and in several times the memory. A short array that gives its number takes each one's place.

use std::fmt::Write;

/// The first two values of an array that stands for another.
const MARK: [f32; 2] = [-7.716_049e-31, 4.391_827e29];
/// A float holds a number below this exactly.
const RADIX: usize = 1 << 16;

/// The arrays that were taken out of the layers of one reading.
#[derive(Default)]
pub(crate) struct FloatArrays(Vec<Vec<f32>>);

impl FloatArrays {
    /// If `out` ends in the declaration of a `float[]`, and `rest` starts with a list of plain
    /// numbers on one line, writes its stand-in and returns the length of the list.
    pub fn take(&mut self, rest: &str, out: &mut String) -> Option<usize> {
        let list = rest.strip_prefix('[')?;
        let is_in_name = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | ':');
        let named = out.trim_end().strip_suffix('=')?.trim_end();
        let before = named.trim_end_matches(is_in_name).trim_end().strip_suffix("float[]")?;
        (!before.ends_with(is_in_name)).then_some(())?;

        let list = &list[..memchr::memchr2(b']', b'\n', list.as_bytes())?];
        rest[1 + list.len()..].starts_with(']').then_some(())?;
        let mut values = Vec::with_capacity(memchr::memchr_iter(b',', list.as_bytes()).count() + 1);
        let mut start = 0;
        for end in memchr::memchr_iter(b',', list.as_bytes()).chain([list.len()]) {
            values.push(number(list[start..end].trim_ascii())?);
            start = end + 1;
        }
        let (high, low) = (self.0.len() / RADIX, self.0.len() % RADIX);
        let _ = write!(out, "[{:e}, {:e}, {high}, {low}]", MARK[0], MARK[1]);
        self.0.push(values);
        Some(list.len() + 2)
    }

    /// The array for which `found` stands, if it stands for one.
    pub fn original(&self, found: &[f32]) -> Option<&Vec<f32>> {
        let &[high, low] = found.strip_prefix(&MARK)? else { return None };
        self.0.get((high as usize).checked_mul(RADIX)?.checked_add(low as usize)?)
    }
}

/// Rust reads more than USD does, such as `+1` and `infinity`; those are left to the parser.
fn number(text: &str) -> Option<f32> {
    let starts_plainly = text.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit());
    starts_plainly.then(|| text.parse().ok())?
}
