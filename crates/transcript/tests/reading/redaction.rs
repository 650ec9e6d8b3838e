//! Credentials. The fake ones are put together at run time, so that scanners do not flag them.

use cortexel_transcript::{KEEP_LIMIT, redact};
use serde_json::json;

use crate::support::*;

fn noise(length: usize) -> String {
    "Q7ZK4".chars().cycle().take(length).collect()
}

#[test]
fn credentials_are_known_by_their_shape() {
    let prefixes = [
        "sk-ant-api03-",
        "sk-proj-",
        "sk-",
        "ghp_",
        "github_pat_",
        "glpat-",
        "AIza",
        "xoxb-",
        "hf_",
        "sk_live_",
    ];
    let mut secrets = prefixes.map(|prefix| format!("{prefix}{}", noise(36))).to_vec();
    secrets.push(format!("AKIA{}", noise(16)));
    secrets.push(format!("eyJ{0}.eyJ{0}.{0}", noise(20)));
    secrets.push(format!(
        "-----BEGIN RSA {0} KEY-----\n{1}\n-----END RSA {0} KEY-----",
        "PRIVATE",
        noise(64)
    ));
    for secret in secrets {
        assert_eq!(redact(&format!("é {secret} é")), ("é [redacted] é".into(), 1), "{secret}");
        assert_eq!(redact(&format!("API_KEY={secret}")), ("API_KEY=[redacted]".into(), 1));
    }
}

#[test]
fn credentials_are_known_by_their_place() {
    for form in [
        "postgres://ada:@@@db.test/shots",
        "export DB_PASSWORD=@@ && make",
        "aws_secret_access_key = @@",
        r#"{"api_key": "@@", "n": 1}"#,
        r#"{\"password\":\"@@\"}"#,
        "curl -H 'Authorization: Bearer @@' a.test",
        "curl -s -u ada:@@ a.test",
        "mysql -u ada -p@@ shots",
        "deploy --token @@ --now",
        "a.test/?access_token=@@&page=2",
        "my password is @@",
        "the token SECRET=@@",
    ] {
        let clean = form.replacen("@@", "[redacted]", 1);
        assert_eq!(redact(&form.replacen("@@", &noise(12), 1)), (clean.as_str().into(), 1));
        assert_eq!(redact(&clean).1, 0, "{clean}");
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    for text in [
        "git show 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b",
        "id 123e4567-e89b-12d3-a456-426614174000 in task-scheduler-for-long-renders",
        "max_tokens=4096, token = next_token(lexer2), MAX_TOKEN=512",
        "password: String, password=self.password, if password == other",
        "PASSWORD=$DB_PASSWORD TOKEN=${TOKEN} API_KEY=<your key> SORT_KEY=name",
        "the password is wrong; the secret of good light; Authorization: required",
        "http://a.test:8080/@scope/pkg git@a.test:show/moth.git mkdir -p out",
    ] {
        assert_eq!(redact(text), (text.into(), 0));
    }
}

#[test]
fn no_string_of_a_reading_holds_a_credential() {
    let secret = format!("ghp_{}", noise(36));
    let across_the_limit = format!("{} {secret}", "x".repeat(KEEP_LIMIT - 20));
    let lines = [
        with(user(1, &*across_the_limit), json!({"cwd": format!("/{secret}")})),
        calls(2, "Write", json!({"file_path": secret})),
        result(3, 2, true, &format!("fatal: \u{1b}[1m{secret} was rejected")),
        says(4, &format!("Revoke {secret}")),
        json!({"type": "ai-title", "aiTitle": secret, "sessionId": "lighting"}),
    ];
    let reading = read_files(&[&lines, &lines]);
    assert!(!format!("{reading:?}").contains("ghp_"));
    assert_eq!(reading.redactions, 6);
}
