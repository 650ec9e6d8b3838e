//! Text within a prompt's or a picture's elements.

/// `text` so that it cannot pass for markup.
pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
