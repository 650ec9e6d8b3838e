//! Tells the person's own lines from what they pasted.

/// People write before and after a paste, so a long text is read at both ends only.
const HEAD_BYTES: usize = 3072;
const TAIL_BYTES: usize = 1024;

const FENCE: &str = "```";

/// How quotes, diffs, comments, shell lines, logs and stack traces begin.
const PASTED_STARTS: &[&str] = &[
    ">",
    "$ ",
    "@@",
    "+++",
    "---",
    "//",
    "/*",
    "# ",
    "diff --",
    "File \"",
    "Traceback",
    "E  ",
    "error:",
    "error[",
    "warning:",
    "fatal:",
    "Error:",
    "Warning:",
    "ERROR",
    "WARN",
    "FATAL",
    "FAILED",
    "INFO",
    "DEBUG",
    "npm ERR",
    "thread '",
    "Caused by",
];

/// Calls `visit` with each line in the part of `text` that is read, and whether it is prose.
pub(super) fn for_each_line(text: &str, mut visit: impl FnMut(&str, bool)) {
    let (head, tail) = if text.len() <= HEAD_BYTES + TAIL_BYTES {
        (text, "")
    } else {
        let tail = &text[text.ceil_char_boundary(text.len() - TAIL_BYTES)..];
        // The cut line has lost the start that would show what it is.
        let tail = tail.split_once('\n').map_or(tail, |(_, whole_lines)| whole_lines);
        (&text[..text.floor_char_boundary(HEAD_BYTES)], tail)
    };
    let mut read = |part: &str, mut fenced: bool| {
        for line in part.lines() {
            if toggles_fence(line) {
                fenced = !fenced;
                // "It says: ```" and "``` what now?" have prose beside the fence.
                let (before, after) = line.split_once(FENCE).unwrap_or_default();
                let outside = if fenced { before } else { after };
                visit(outside, !is_pasted(outside));
            } else {
                visit(line, !fenced && !is_pasted(line));
            }
        }
        fenced
    };
    let open = read(head, false);
    let fences = tail.lines().filter(|line| toggles_fence(line)).count();
    read(tail, if fences == 0 { open } else { fences % 2 == 1 });
}

fn toggles_fence(line: &str) -> bool {
    line.contains('`') && line.matches(FENCE).count() % 2 == 1
}

fn is_pasted(line: &str) -> bool {
    let body = line.trim();
    let bytes = body.as_bytes();
    let stamped = matches!(bytes, [b'[', b'0'..=b'9' | b'A'..=b'Z', ..])
        || matches!(bytes, [b'0'..=b'9', b'0'..=b'9', b':', _, _, b':', ..])
        || matches!(bytes, [b'1' | b'2', _, _, b'0'..=b'9', b'-' | b'/', ..]);
    let raised =
        body.split_once(':').is_some_and(|(name, _)| !name.contains(' ') && is_exception(name));
    let symbols = bytes.iter().filter(|byte| b"{}[]()<>=|\\/_;$#".contains(byte)).count();
    line.starts_with("    ")
        || line.starts_with('\t')
        || stamped
        || raised
        || body.ends_with([';', '{', '}'])
        || (symbols >= 4 && symbols * 6 > bytes.len())
        || PASTED_STARTS.iter().any(|start| body.starts_with(start))
}

fn is_exception(name: &str) -> bool {
    ["Error", "Exception", "Warning", "Failed"].iter().any(|ending| name.ends_with(ending))
}
