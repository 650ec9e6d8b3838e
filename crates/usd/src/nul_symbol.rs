//! USD cuts a string at a NUL, so it is written as the symbol `␀`. A real `␀` or `␛` has `␛` put
//! before it.

pub(crate) const NUL: char = '␀';
pub(crate) const ESCAPE: char = '␛';

/// The text that [`Usda`](crate::Usda) was given, from what a reader returns for it.
pub fn restore_nul(text: String) -> String {
    if !text.contains(NUL) && !text.contains(ESCAPE) {
        return text;
    }
    let (mut restored, mut rest) = (String::new(), text.chars().peekable());
    while let Some(next) = rest.next() {
        restored.push(match next {
            NUL => '\0',
            ESCAPE => rest.next_if(|after| [NUL, ESCAPE].contains(after)).unwrap_or(ESCAPE),
            other => other,
        });
    }
    restored
}
