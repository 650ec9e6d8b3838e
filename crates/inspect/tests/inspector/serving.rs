use std::{
    io::{Read, Write},
    net::TcpStream,
};

use cortexel::Runtime;
use cortexel_inspect::Server;

use crate::watched;

fn address(server: &Server) -> (&str, &str) {
    server.url().strip_prefix("http://").unwrap().split_once("/?token=").unwrap()
}

fn send(server: &Server, path: &str, headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address(server).0).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n\r\n").unwrap();
    stream
}

fn status(server: &Server, path: &str, headers: &str) -> u16 {
    let mut answer = String::new();
    send(server, path, headers).read_to_string(&mut answer).unwrap();
    answer[9..12].parse().unwrap()
}

#[test]
fn the_server_needs_its_token_and_its_own_host_and_origin() {
    let (runtime, _, inspector) = watched(Runtime::builder());
    let server = inspector.serve(0).unwrap();
    let (host, token) = address(&server);
    let (port, bearer) = (&host["127.0.0.1:".len()..], format!("Authorization: Bearer {token}"));
    let ours = format!("Host: {host}\r\n{bearer}");
    for path in ["/", "/api/runs", "/metrics"] {
        for (headers, expected) in [
            (ours.clone(), 200),
            (format!("Host: localhost:{port}\r\nOrigin: http://localhost:{port}\r\n{bearer}"), 200),
            (format!("Host: {host}"), 401),
            (format!("{ours}0"), 401),
            (format!("Host: studio.example:{port}\r\n{bearer}"), 403),
            (format!("{ours}\r\nOrigin: http://studio.example"), 403),
            (format!("{ours}\r\nOrigin: http://127.0.0.1:1"), 403),
            (format!("{ours}\r\nOrigin: null"), 403),
        ] {
            assert_eq!(status(&server, path, &headers), expected, "{path} {headers}");
        }
        assert_eq!(
            status(&server, &format!("{path}?token={token}"), &format!("Host: {host}")),
            200
        );
    }
    for (path, expected) in [
        ("/api/nothing", 404),
        ("/api/summary?run=1", 404),
        ("/api/summary?at=99", 400),
        ("/api/memory?id=fog", 400),
        ("/api/timeline?from=18446744073709551615&columns=0", 200),
        ("/api/memories?offset=18446744073709551615", 200),
    ] {
        assert_eq!(status(&server, path, &ours), expected, "{path}");
    }
    runtime.close().unwrap();
    assert!(status(&server, "/api/summary", &ours) >= 400);
}

#[test]
fn browsers_that_never_read_hold_up_neither_the_world_nor_closing() {
    let (runtime, _, inspector) = watched(Runtime::builder());
    let id = runtime.deposit("fog ".repeat(250_000)).unwrap();
    let server = inspector.serve(0).unwrap();
    let (host, token) = address(&server);
    let (path, host) = (format!("/api/entity?id={id}&token={token}"), format!("Host: {host}"));
    let stalled = Vec::from_iter((0..12).map(|_| send(&server, &path, &host)));
    // Each has been answered, and has taken one byte of a megabyte.
    stalled.iter().for_each(|mut stream| stream.read_exact(&mut [0]).unwrap());
    runtime.deposit("the world goes on").unwrap();
    assert_eq!(status(&server, &path, &host), 200);
    drop(server);
    runtime.close().unwrap();
}
