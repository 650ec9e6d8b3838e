//! Joins a client on standard input and output to a running host.
//!
//! One request, guarded like any other, turns its connection into a plain stream of messages. The
//! relay then only copies bytes, and the host knows at once if it dies.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpStream},
    sync::mpsc,
    thread,
    time::Duration,
};

use axum::{
    extract::Request,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hyper_util::rt::TokioIo;

use crate::{Service, advert::Advert};

pub const PATH: &str = "/relay";
const PROTOCOL: &str = "mcp-stdio";
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_HEAD_BYTES: u64 = 8192;

/// The host's end.
pub fn accept(service: Service, request: Request) -> Response {
    if request.headers().get(header::UPGRADE).is_none_or(|it| it != PROTOCOL) {
        return (StatusCode::UPGRADE_REQUIRED, "this is for `cortexel mcp --attach`")
            .into_response();
    }
    tokio::spawn(async move {
        let stream = hyper::upgrade::on(request).await.map_err(io::Error::other)?;
        let (input, output) = tokio::io::split(TokioIo::new(stream));
        service.serve_streams(input, output).await
    });
    let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, PROTOCOL)];
    (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()
}

fn connect(Advert { port, token, .. }: &Advert) -> io::Result<BufReader<TcpStream>> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, *port))?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    write!(
        stream,
        "GET {PATH} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {token}\r\n\
         Connection: upgrade\r\nUpgrade: {PROTOCOL}\r\n\r\n"
    )?;
    let mut stream = BufReader::new(stream);
    let head = stream.by_ref().take(MOST_HEAD_BYTES).lines();
    let head: Vec<_> =
        head.take_while(|it| !it.as_ref().is_ok_and(String::is_empty)).collect::<Result<_, _>>()?;
    let status = head.first().map_or("nothing", String::as_str);
    if !status.starts_with("HTTP/1.1 101") {
        return Err(io::Error::other(format!("it answered {status:?}")));
    }
    stream.get_ref().set_read_timeout(None)?;
    Ok(stream)
}

/// Relays standard input and output to the [advertised](crate::HttpServer::advertise) host with
/// this name, or to any, until the client closes standard input. Of several, it takes the one whose
/// project holds the working folder.
pub fn attach(name: Option<&str>) -> io::Result<()> {
    let host = Advert::find(name)?;
    let mut from_host = connect(&host)
        .map_err(|error| io::Error::other(format!("cannot reach {}: {error}", host.name)))?;
    let mut to_host = from_host.get_ref().try_clone()?;
    let (finish, finished) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        if pass_on(&mut io::stdin().lock(), &mut to_host).is_ok() {
            let _ = finish.send(());
        }
        to_host.shutdown(Shutdown::Write)
    })?;
    let passed = pass_on(&mut from_host, &mut io::stdout().lock());
    finished.try_recv().map_err(|_| io::Error::other(format!("{} has stopped", host.name)))?;
    passed
}

/// Unlike `io::copy`, which may splice, it holds nothing back and locks no pipe while it waits.
fn pass_on(from: &mut impl BufRead, to: &mut impl Write) -> io::Result<()> {
    while let bytes @ [_, ..] = from.fill_buf()? {
        let length = bytes.len();
        to.write_all(bytes).and_then(|()| to.flush())?;
        from.consume(length);
    }
    Ok(())
}
