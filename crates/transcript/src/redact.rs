//! Replaces credentials in text.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::bytes::{Captures, Regex};
use regex_automata::{meta, util::syntax};

use crate::text::pattern;

/// What stands in place of a credential.
pub const REDACTED: &str = "[redacted]";

/// Credentials that are known by their own shape.
const SHAPED_SOURCE: &str = r"(?x)
    -----BEGIN[A-Z0-9\ ]*\ PRIVATE\ KEY[A-Z\ ]*----- (?s:.*?) (?:-----END[A-Z0-9\ ]*-----|\z)
    | (?:\b|\x1b\[[0-9;]*m)(?:                                                # or after a colour code
        sk-(?:ant|proj|svcacct|admin|or|lf)-[\w-]{16,} | sk-[A-Za-z0-9]{20,}  # Anthropic, OpenAI
      | [sr]k_(?:live|test)_\w{16,} | whsec_\w{24,}                           # Stripe
      | gh[pousr]_\w{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt)-[\w-]{20,}   # GitHub, GitLab
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b                                           # AWS
      | AIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}                 # Google
      | (?:xox[abeprs]|xapp)-[\w-]{10,} | hooks\.slack\.com/services/[\w/]{20,}
      | (?:hf|npm|gsk|r8|dop_v1|shpat|sbp|lin_api|ntn)_[A-Za-z0-9]{30,}
      | (?:xai|pplx|tvly|tvly-dev)-[A-Za-z0-9]{30,} | (?:pypi-AgE|nvapi-|lsv2_)[\w-]{30,}
      | SG\.[\w-]{16,}\.[\w-]{16,}                                            # SendGrid
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*                                       # JWT
    )";

/// Credentials that are known by what comes before them. The one group of each is the secret.
const PLACED_SOURCE: &str = r#"(?xi)
      ://[^\s/:@"']*:([^\s/"']+)@
    | authorization[\\"']*\ *[:=]\ *[\\"']*(?:bearer|basic|token|bot|apikey)\ +([^\s\\"']+)
    | \bcookie:\ *([\w.-]+=[^\n"']+)
    | \bcurl\ (?:[^\n]*?\ )?(?:-u|--user)[\ =]["']?[^\s:]+:([^\s"']+)
    | \b(?:mysql|mysqldump|mariadb)\ (?:[^\n|;&]*?\ )?(?-i:-p)["']?([^\s"']+)
    | \bsshpass\ -p\ ?["']?([^\s"']+)
    | [?&](?:sig|x-amz-signature)=([\w%+/=-]{16,})"#;

/// A value after a name that suggests a secret. Code is full of these, so [`is_secret`] decides.
const NAMED_SOURCE: &str = r#"(?xi)
    ( pass(?:word|wd|phrase) | _pass | _pwd | secret | token | authorization | bearer
    | (?:api|access|secret|private|account|auth|signing|encryption|master)[_\ -]?key | (?-i:_KEY) )
    ( [\\"']*\ *[:=]\ * | \ is:?\ + | \ )
    (?: \\?"([^"\\\n]+) | '([^'\n]+) | `([^`\n]+) | ([^\s"'`,;&\\]+) )"#;

/// Whether any of the three matches, in one pass. Most text has no match and needs no more.
static SUSPECT: LazyLock<meta::Regex> = LazyLock::new(|| {
    meta::Regex::builder()
        // The literals are so many and so short that looking for them first is slower.
        .configure(meta::Config::new().auto_prefilter(false).utf8_empty(false))
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .build_many(&[SHAPED_SOURCE, PLACED_SOURCE, NAMED_SOURCE])
        .expect("the built-in patterns are valid")
});
static SHAPED: LazyLock<Regex> = LazyLock::new(|| pattern(SHAPED_SOURCE));
static PLACED: LazyLock<Regex> = LazyLock::new(|| pattern(PLACED_SOURCE));
static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(NAMED_SOURCE));

/// Replaces each credential in `text` with [`REDACTED`], and says how many there were.
///
/// ```
/// let (text, count) = cortexel_transcript::redact("PASSWORD=swordfish make deploy");
/// assert_eq!((&*text, count), ("PASSWORD=[redacted] make deploy", 1));
/// ```
pub fn redact(text: &str) -> (Cow<'_, str>, u64) {
    if !SUSPECT.is_match(text) {
        return (Cow::Borrowed(text), 0);
    }
    let bytes = text.as_bytes();
    let mut secrets: Vec<Range<usize>> = SHAPED.find_iter(bytes).map(|hit| hit.range()).collect();

    let values = PLACED.captures_iter(bytes).map(|groups| last_group(&groups));
    secrets.extend(values.filter(|value| !is_placeholder(&text[value.clone()])));
    let mut from = 0;
    while let Some(hit) = NAMED.find_at(bytes, from) {
        let Some(groups) = NAMED.captures_at(bytes, hit.start()) else { break };
        let value = last_group(&groups);
        // A value that is no secret may be the next name, as in "token PASSWORD=…".
        // A long bare one is not searched again, which would take quadratic time.
        from = if groups.get(6).is_some() && value.len() > 1024 { value.end } else { value.start };
        if is_secret(text, &groups, value.clone()) {
            from = value.end;
            secrets.push(value);
        }
    }
    if secrets.is_empty() {
        return (Cow::Borrowed(text), 0);
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut clean, mut done, mut count) = (String::with_capacity(text.len()), 0, 0);
    for secret in secrets {
        if secret.start >= done {
            clean.push_str(&text[done..secret.start]);
            clean.push_str(REDACTED);
            count += 1;
        }
        done = done.max(secret.end);
    }
    clean.push_str(&text[done..]);
    (Cow::Owned(clean), count)
}

fn last_group(groups: &Captures) -> Range<usize> {
    groups.iter().flatten().last().map_or(0..0, |group| group.range())
}

fn is_placeholder(value: &str) -> bool {
    const WORDS: [&str; 7] = ["none", "null", "nil", "true", "false", "undefined", "..."];
    let variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    });
    variable
        || value.starts_with(['<', '{', '[', '=', ':', '…'])
        || value.bytes().all(|byte| matches!(byte, b'*' | b'x' | b'X'))
        || WORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
}

fn is_secret(text: &str, groups: &Captures, value: Range<usize>) -> bool {
    let (name, joint) = (&groups[1], &groups[2]);
    let quoted = groups.get(6).is_none();
    let before = &text.as_bytes()[..groups.get_match().start()];
    let value = &text[value];
    let is_path = value.starts_with("~/") || value.starts_with("./") || value.contains("://");
    let is_code = !quoted && value.contains(['(', '[', '<']) && !value.contains(['!', '#', '@']);
    if is_placeholder(value) || is_path {
        return false;
    }
    let password = name.len() >= 6 && name[..4].eq_ignore_ascii_case(b"pass");
    let shouted = !name.iter().any(u8::is_ascii_lowercase);
    // `_KEY` and `_PASS` also end the names of harmless constants.
    if joint == b"=" && shouted && (name != b"_KEY" && !value.bytes().all(|b| b.is_ascii_digit())) {
        return true;
    }
    let mixed = !is_code
        && value.bytes().any(|byte| byte.is_ascii_digit())
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
        && !value.contains(' ');
    let assigned = joint.contains(&b'=') || joint.contains(&b':') || before.ends_with(b"--");
    match (password, assigned) {
        (true, true) => {
            let word = !is_code && !value.to_ascii_lowercase().contains("pass");
            quoted || mixed || (word && (joint == b"=" || joint == b" " || shouted))
        }
        (true, false) => mixed && value.len() >= 6 && joint != b" ",
        (false, true) => mixed && value.len() >= 8,
        (false, false) => mixed && value.len() >= 20 && !value.contains('/'),
    }
}
