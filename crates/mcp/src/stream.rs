//! Serves one client on a pair of byte streams.

#[cfg(unix)]
use std::os::fd::AsFd;
#[cfg(windows)]
use std::os::windows::io::AsHandle;
use std::{fs::File, io};

use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::InspectReader;

use crate::{Background, Service, THREAD, WORKERS, connection::Connection};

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
        let hung_up = connection.hung_up.clone();
        let input = InspectReader::new(input, move |read: &[u8]| {
            if read.is_empty() {
                hung_up.cancel();
            }
        });
        match connection.serve((input, output)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    }
}
