//! Serves HTTP to the programs on this machine that hold a token.

mod background;
mod guard;

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    sync::Arc,
};

use axum::{
    Router,
    extract::Request,
    middleware::{self, Next},
    response::Response,
    serve::ListenerExt,
};

use self::guard::Guard;
pub use self::{
    background::Background,
    guard::{Denial, TokenPlace},
};

/// 128 random bits, in hex.
pub fn random_name() -> io::Result<String> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(secret)))
}

/// What differs from one server to another.
pub struct Rules {
    /// The name of its thread.
    pub thread: &'static str,
    /// How many blocking jobs may run at once; the rest wait their turn.
    pub workers: usize,
    /// Where a client gives the token.
    pub token: TokenPlace,
    /// The answer to a request that is not let in.
    pub refuse: fn(Denial) -> Response,
}

/// A port on the loopback address, with a new token.
pub struct Listener {
    socket: TcpListener,
    port: u16,
    token: String,
}

impl Listener {
    /// Port 0 stands for any free one.
    pub fn bind(port: u16) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        socket.set_nonblocking(true)?;
        Ok(Self { port: socket.local_addr()?.port(), socket, token: random_name()? })
    }

    /// The port that it got.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// What every request must carry.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Serves `routes` to the requests that have the token, and no foreign `Host` or `Origin`.
    pub fn serve(self, routes: Router, rules: Rules) -> io::Result<Background> {
        let Self { socket, port, token } = self;
        let guard = Arc::new(Guard { port, token, place: rules.token });
        let routes = routes.layer(middleware::from_fn(move |request: Request, next: Next| {
            let denial = guard.denial(&request);
            async move {
                match denial {
                    Some(denial) => (rules.refuse)(denial),
                    None => next.run(request).await,
                }
            }
        }));
        Background::spawn(rules.thread, rules.workers, async {
            // Messages are small, and each would otherwise wait for the last to be acknowledged.
            let socket = tokio::net::TcpListener::from_std(socket)?;
            axum::serve(socket.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
        })
    }
}
