//! SYNAPSE's encrypted lines.

use super::*;

/// The bytes 0 to 31, which the reference store was encrypted with.
const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const OTHER_KEY: &str = "BAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

/// A store of these lines and a key file, with the options that name it.
fn locked(lines: &str, key: &str) -> (TempDir, ImportOptions) {
    let store = folder(&[("memory.jsonl", lines), ("key", &format!("\u{feff}{key}\r\n"))]);
    let options = ImportOptions { key_file: Some(store.path().join("key")), ..verifying() };
    (store, options)
}

fn both() -> [Vec<String>; 2] {
    ["synapse_store/memory.jsonl", "synapse_store_encrypted/memory.jsonl"]
        .map(|name| text(name).lines().map(str::to_owned).collect())
}

#[test]
fn encrypted_and_mixed_lines_give_the_world_of_plain_ones() {
    let [plain, encrypted] = both();
    let mixed = [&plain[..10], &encrypted[10..20], &plain[20..]].concat();
    let [plain, encrypted, mixed] = [plain, encrypted, mixed].map(|lines| {
        let ((store, options), runtime) = (locked(&lines.join("\n"), KEY), runtime());
        assert_eq!(counts(&import_with(&runtime, store, options)), [30, 0, 0, 0]);
        runtime.state_hash().unwrap()
    });
    assert_eq!([encrypted, mixed], [plain; 2]);
}

#[test]
fn a_wrong_key_says_so_and_not_even_plain_lines_are_imported() {
    let [plain, encrypted] = both();
    for key in [OTHER_KEY, "open sesame"] {
        let (store, options) = locked(&[&plain[..10], &encrypted[10..]].concat().join("\n"), key);
        let message = refusal(&runtime(), &store, options);
        assert!(message.starts_with("wrong key") && !message.contains(key), "{message}");
    }
}

#[test]
fn records_glued_to_torn_ones_are_saved_however_they_are_written() {
    let [plain, encrypted] = both();
    for (torn, next) in [(&encrypted, &encrypted), (&encrypted, &plain), (&plain, &encrypted)] {
        let (store, options) = locked(&format!("{}{}", &torn[0][..200], next[1]), KEY);
        assert_eq!(counts(&import_with(&runtime(), store, options)), [1, 0, 0, 1]);
    }
}

#[test]
fn an_altered_token_is_skipped_when_the_key_is_known_to_be_right() {
    let [plain, encrypted] = both();
    let altered = format!("{}AAAA{}", &encrypted[0][..100], &encrypted[0][104..]);
    for (other, fingerprint) in
        [(&encrypted, String::new()), (&plain, text("synapse_store_encrypted/key.fingerprint"))]
    {
        let (store, options) = locked(&format!("{altered}\n{}", other[1]), KEY);
        fs::write(store.path().join("key.fingerprint"), fingerprint).unwrap();
        let report = import_with(&runtime(), store, options);
        assert_eq!(counts(&report), [1, 0, 0, 1]);
        assert!(report.skipped[0].reason.contains("damaged"));
    }
}
