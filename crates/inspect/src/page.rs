//! The page, as one document that needs no other.

use serde_json::Value;

macro_rules! joined {
    ($folder:literal, $ending:literal: $($name:ident)+) => {
        concat!($(include_str!(concat!("../page/", $folder, "/", stringify!($name), $ending))),+)
    };
}

const SHELL: &str = include_str!("../page/index.html");
const STYLE: &str = joined!("style", ".css": theme frame widgets views);
/// The files share one scope, and `main` starts the page.
const SCRIPT: &str = joined!("script", ".js":
    dom format route report source widgets systems lanes observation timeline curve memories
    entities agents reflection differences travel keys frame main
);

/// The page that asks its server for each view.
pub(crate) fn served() -> String {
    assemble("'self'", "null")
}

/// The page that answers from `report`, and may connect to nothing.
pub(crate) fn with_report(report: &Value) -> String {
    // In JSON a `<` can only be within a string, where this means the same and cannot begin a tag.
    assemble("'none'", &report.to_string().replace('<', "\\u003c"))
}

/// How much of a file [`is_a_report`] needs.
pub(crate) const SIGNED_BYTES: u64 = 1024;

pub(crate) fn is_a_report(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    start.contains("connect-src 'none'") && start.contains("<title>Cortexel</title>")
}

/// Fills the shell's slots in one pass, so that nothing put in is taken for a slot.
fn assemble(connect: &str, report: &str) -> String {
    let slots =
        [("{connect}", connect), ("{style}", STYLE), ("{report}", report), ("{script}", SCRIPT)];
    let (mut page, mut rest) = (String::new(), SHELL);
    for (slot, filling) in slots {
        let (before, after) = rest.split_once(slot).expect("index.html has each slot, in order");
        page.extend([before, filling]);
        rest = after;
    }
    page + rest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_text_in_a_report_ends_its_element_or_is_taken_for_a_slot() {
        let report = json!({"</script>": "<!--<script></SCRIPT > {script} {style} \\<"});
        let page = with_report(&report);
        let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
        let (held, rest) = rest.split_once('<').unwrap();
        assert!(rest.starts_with("/script>"));
        assert_eq!(serde_json::from_str::<Value>(held).unwrap(), report);
    }
}
