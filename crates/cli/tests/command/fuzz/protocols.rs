//! The targets that are conversations, each with a server that it starts on the loopback address.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::LazyLock,
    thread,
    time::Duration,
};

use anyhow::{Context, ensure};
use cortexel::{
    Runtime,
    turns::{TurnOptions, TurnStatus},
};
use cortexel_inspect::{Inspector, Run};
use cortexel_mcp::Service;

use super::{
    Case, Verdict,
    world::{self, PROJECT, live_on},
};

/// The id of the last request of a conversation.
const LAST: &str = "the last";
/// A server rightly waits for the rest of a request that is cut short.
const SILENCE: Duration = Duration::from_millis(300);

/// Sends some bytes, and says whether `awaited` came back.
fn ask(case: &Case, port: u16, parts: &[&[u8]], awaited: &str) -> Verdict {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout((!case.is_sound).then_some(SILENCE))?;
    let (mut answer, mut piece) = (Vec::new(), [0; 1 << 16]);
    let mut hear = |stream: &mut TcpStream| {
        let length = stream.read(&mut piece)?;
        answer.extend(&piece[..length]);
        ensure!(length > 0 && answer.starts_with(b"HTTP/1.1 ") && answer[9] < b'3', "refused");
        Ok(String::from_utf8_lossy(&answer).contains(awaited))
    };
    let mut has_come = false;
    for part in parts {
        stream.write_all(part)?;
        has_come = hear(&mut stream)?;
    }
    while !has_come {
        has_come = hear(&mut stream)?;
    }
    Ok(())
}

fn port_in(url: &str) -> u16 {
    url.split([':', '/']).nth(4).unwrap().parse().unwrap()
}

/// The case as a request to one server.
fn request(case: &Case, port: u16, token: &str) -> Vec<u8> {
    let text = case.text().replace("HOST", &format!("127.0.0.1:{port}")).replace("TOKEN", token);
    let (head, body) = text.split_once("\n\n").unwrap_or((&text, ""));
    let head = head.replace("LENGTH", &body.len().to_string()).replace('\n', "\r\n");
    format!("{head}\r\n\r\n{body}").into_bytes()
}

pub fn inspector(case: &Case) -> Verdict {
    static SERVER: LazyLock<(cortexel_inspect::Server, Runtime)> = LazyLock::new(|| {
        let runtime = world::lived_in(world::builder().keep_history());
        (Inspector::new([Run::live("fuzz", &runtime).unwrap()]).serve(0).unwrap(), runtime)
    });

    let url = SERVER.0.url();
    let (port, token) = (port_in(url), url.rsplit('=').next().unwrap());
    ask(case, port, &[&request(case, port, token)], " 200 ")
}

pub fn mcp_over_http(case: &Case) -> Verdict {
    let runtime = world::empty();
    let server = Service::new(&runtime, PROJECT).serve_http(0).unwrap();
    let port = port_in(&server.url());
    ask(case, port, &[&request(case, port, server.token())], " 200 ")
}

fn upgrade(port: u16, path: &str, protocol: &str, headers: &str) -> Vec<u8> {
    let to = format!("Host: 127.0.0.1:{port}\r\nConnection: upgrade\r\nUpgrade: {protocol}");
    format!("GET {path} HTTP/1.1\r\n{to}\r\n{headers}\r\n\r\n").into_bytes()
}

/// The stream of messages that standard input and `mcp --attach` both carry.
pub fn mcp_messages(case: &Case) -> Verdict {
    let runtime = world::empty();
    let server = Service::new(&runtime, PROJECT).serve_http(0).unwrap();
    let (port, token) = (port_in(&server.url()), server.token());
    let opening = upgrade(port, "/relay", "mcp-stdio", &format!("Authorization: Bearer {token}"));
    ask(case, port, &[&opening, case.bytes], LAST)
}

pub fn websocket(case: &Case) -> Verdict {
    let (runtime, translate) = (world::empty(), cortexel_houdini::catalogue::from_the_wire);
    let server = cortexel_socket::serve(&runtime, PROJECT.into(), 0, None, translate).unwrap();
    let (port, text) = (port_in(&server.url), case.text().replace("TOKEN", &server.token));
    let key = "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    // A whole text, with a length of 64 bits and a mask of zeros.
    let frame = |line: &str| {
        [&[0x81, 0xff], &(line.len() as u64).to_be_bytes()[..], &[0; 4], line.as_bytes()].concat()
    };
    let frames = Vec::from_iter(text.lines().flat_map(frame));
    ask(case, port, &[&upgrade(port, "/synapse", "websocket", key), &frames], LAST)
}

/// Answers a turn's first request with the case, and refuses any other.
pub fn model_reply(case: &Case, protocol: &str) -> Verdict {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    let builder = world::builder().set("model.protocol", protocol);
    let builder = builder.set("model.base_url", format!("http://{address}"));
    let runtime = builder.set("model.key_variable", "none").in_memory().unwrap();
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";
    let mut reply = Some([head.as_bytes(), case.bytes].concat());
    let server = thread::spawn(move || {
        loop {
            let mut client = BufReader::new(listener.accept()?.0);
            let head =
                client.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
            let length = |it: String| it.strip_prefix("content-length: ")?.parse().ok();
            let length = head.filter_map(length).last().context("the turn is over")?;
            client.read_exact(&mut vec![0; length])?;
            let reply = reply.take().unwrap_or(b"HTTP/1.1 400 No\r\n\r\n".into());
            let _ = client.get_mut().write_all(&reply);
        }
    });
    let turn = runtime.submit_turn("Warm the rim light", TurnOptions::chat(PROJECT)).unwrap();
    // A reply may ask for a long wait, or for a tool that needs the person.
    if !turn.wait(Duration::from_secs(if case.is_sound { 60 } else { 1 })) {
        turn.cancel();
    }
    let status = turn.result().status;
    TcpStream::connect(address)?.shutdown(Shutdown::Both)?;
    let _: Verdict = server.join().unwrap();
    live_on(&runtime, case.folder);
    ensure!(status == TurnStatus::Complete);
    Ok(())
}
