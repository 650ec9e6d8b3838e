//! Pulls that must fail, and what they leave. `tests/python/test_minilm.py` has those that succeed.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    path::Path,
    thread,
};

use cortexel_embed::{EmbedError, MiniLm, Source, pull_into};

/// A hub on the loopback interface that gives one answer.
fn hub(head: &'static str, mut body: impl Read + Send + 'static) -> Source {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
        write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").unwrap();
        // The client hangs up on a body that does not end.
        let _ = io::copy(&mut body, &mut stream);
    });
    Source::Hub(format!("http://{address}/"))
}

fn refusal(source: &Source) -> EmbedError {
    let folder = tempfile::tempdir().unwrap();
    let error = pull_into(folder.path(), source, &|done, total| assert!(done <= total));
    assert!(matches!(MiniLm::installed_in(folder.path()), Err(EmbedError::NotInstalled(_))));
    error.unwrap_err()
}

#[test]
fn a_failed_download_names_its_address() {
    let missing = refusal(&hub("404 Not Found", io::empty())).to_string();
    assert!(missing.contains("/Xenova/all-MiniLM-L6-v2/resolve/main/") && missing.contains("404"));
    let cut = refusal(&hub("200 OK\r\nContent-Length: 711661", io::repeat(b' ').take(9000)));
    assert!(matches!(cut, EmbedError::Download { .. }), "{cut}");
    assert!(matches!(refusal(&Source::Hub("not an address".into())), EmbedError::Download { .. }));
}

#[test]
fn another_file_is_refused_whatever_its_size() {
    for size in [0, 711_661, u64::MAX] {
        let error = refusal(&hub("200 OK", io::repeat(b' ').take(size)));
        assert!(matches!(error, EmbedError::WrongFile { .. }), "{error}");
    }
}

#[test]
fn a_folder_must_hold_the_published_files() {
    let folder = tempfile::tempdir().unwrap();
    let source = Source::Folder(folder.path().into());
    assert!(matches!(refusal(&source), EmbedError::NotInFolder { name: "tokenizer.json", .. }));
    fs::write(folder.path().join("tokenizer.json"), "{}").unwrap();
    assert!(matches!(refusal(&source), EmbedError::WrongFile { .. }));
}

#[test]
fn a_missing_or_damaged_model_says_how_to_get_one() {
    let folder = tempfile::tempdir().unwrap();
    let advises = |folder: &Path| {
        MiniLm::installed_in(folder).unwrap_err().to_string().contains("cortexel model pull minilm")
    };
    assert!(advises(&folder.path().join("absent")));
    for bytes in ["", "half a model"] {
        fs::write(MiniLm::path_in(folder.path()), bytes).unwrap();
        assert!(advises(folder.path()));
    }
}
