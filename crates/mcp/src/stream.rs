//! Serves one client on a pair of byte streams.

#[cfg(unix)]
use std::os::fd::AsFd;
#[cfg(windows)]
use std::os::windows::io::AsHandle;
use std::{
    fs::File,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_util::sync::CancellationToken;

use crate::{Background, Service, THREAD, WORKERS, connection::Connection};

/// Far above the limit on arguments, so that it is the gate that explains that one.
const MOST_MESSAGE_MIB: usize = 32;

/// A client's messages, one to a line. It tells when they end, and ends them at one that is too long.
struct Messages<R> {
    input: R,
    line_bytes: usize,
    hung_up: CancellationToken,
    overran: CancellationToken,
}

impl<R: AsyncRead + Unpin> AsyncRead for Messages<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.line_bytes > MOST_MESSAGE_MIB << 20 {
            self.overran.cancel();
            self.hung_up.cancel();
            return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
        }
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.input).poll_read(context, buffer))?;
        let read = &buffer.filled()[start..];
        if read.is_empty() {
            self.hung_up.cancel();
        }
        self.line_bytes = if read.contains(&b'\n') { 0 } else { self.line_bytes + read.len() };
        Poll::Ready(Ok(()))
    }
}

#[cfg(unix)]
fn duplicate(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

impl Service {
    /// Serves until the client closes standard input. It works on copies of both streams, so the
    /// caller may then point its own elsewhere, where a tool's printing does no harm.
    pub fn serve_stdio(self) -> io::Result<Background> {
        let (input, output) = (duplicate(io::stdin())?, duplicate(io::stdout())?);
        let [input, output] = [input, output].map(tokio::fs::File::from_std);
        Background::spawn(THREAD, WORKERS, self.serve_streams(input, output))
    }

    pub(crate) async fn serve_streams(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        let connection = Connection::new(self)?;
        let (hung_up, overran) = (connection.hung_up.clone(), CancellationToken::new());
        let input = Messages { input, line_bytes: 0, hung_up, overran: overran.clone() };
        let served = match connection.serve((input, output)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        };
        let why = format!("a message is longer than the limit of {MOST_MESSAGE_MIB} MiB");
        if overran.is_cancelled() { Err(io::Error::other(why)) } else { served }
    }
}
