//! Installs MiniLM from a model hub or a folder.

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::{
    EmbedError, MiniLm, models_folder,
    weights::{ModelFile, convert},
};

const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(120);
const PROGRESS_STEP: u64 = 1 << 18;

/// A file of the repository. Hashes are pinned so that "minilm" always means the same vectors.
struct Published {
    path: &'static str,
    /// That of the larger copy.
    size: u64,
    /// Of its copy there, and of that in sentence-transformers/all-MiniLM-L6-v2.
    sha256: [&'static str; 2],
}

const TOKENIZER: Published = Published {
    path: "tokenizer.json",
    size: 711_661,
    sha256: [
        "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    ],
};
const GRAPH: Published = Published {
    path: "onnx/model.onnx",
    size: 90_405_214,
    sha256: [
        "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
        "6fd5d72fe4589f189f8ebc006442dbb529bb7ce38f8082112682524616046452",
    ],
};
/// Of what [`convert`] makes of those two, from either repository.
const INSTALLED_SHA256: &str = "02fff205235d5adefe3baf36fc5e009574a2892bf7a7c50ddce2fd006a28b2a8";

/// Where to get a model.
#[derive(Clone, Debug)]
pub enum Source {
    /// The address of the Hugging Face hub, or of a mirror.
    Hub(String),
    /// A folder with `tokenizer.json`, and `onnx/model.onnx` or `model.onnx`.
    Folder(PathBuf),
}

impl Source {
    /// The hub that `HF_ENDPOINT` names, or else huggingface.co.
    pub fn hub() -> Self {
        let named = env::var("HF_ENDPOINT").ok().filter(|it| !it.is_empty());
        Self::Hub(named.unwrap_or_else(|| "https://huggingface.co".into()))
    }

    fn fetch(&self, file: &Published, progress: &dyn Fn(u64)) -> Result<Vec<u8>, EmbedError> {
        let (origin, bytes) = match self {
            Self::Hub(hub) => {
                let hub = hub.trim_end_matches('/');
                let url = format!("{hub}/{REPOSITORY}/resolve/main/{}", file.path);
                match download(&url).and_then(|body| Ok(file.read(body, progress)?)) {
                    Ok(bytes) => (url, bytes),
                    Err(error) => {
                        return Err(EmbedError::Download { url, reason: error.to_string() });
                    }
                }
            }
            Self::Folder(folder) => {
                let name = file.path.trim_start_matches("onnx/");
                // The hub's cache keeps a repository's files under `snapshots`.
                let snapshots = fs::read_dir(folder.join("snapshots")).into_iter().flatten();
                let roots =
                    [folder.clone()].into_iter().chain(snapshots.flatten().map(|it| it.path()));
                let mut places = roots.flat_map(|root| [file.path, name].map(|it| root.join(it)));
                let path = places
                    .find(|it| it.is_file())
                    .ok_or_else(|| EmbedError::NotInFolder { folder: folder.clone(), name })?;
                let bytes = File::open(&path).and_then(|it| file.read(it, progress));
                (path.display().to_string(), bytes.map_err(EmbedError::at(&path))?)
            }
        };
        let is_right = file.sha256.contains(&sha256(&bytes).as_str());
        is_right.then_some(bytes).ok_or(EmbedError::WrongFile { origin, expected: file.sha256[0] })
    }
}

impl Published {
    /// Stops one byte past the right size, which is enough to fail the hash.
    fn read(&self, source: impl Read, progress: &dyn Fn(u64)) -> io::Result<Vec<u8>> {
        let mut source = source.take(self.size + 1);
        let mut bytes = Vec::with_capacity(self.size as usize + 1);
        while source.by_ref().take(PROGRESS_STEP).read_to_end(&mut bytes)? > 0 {
            progress(self.size.min(bytes.len() as u64));
        }
        Ok(bytes)
    }
}

/// Installs MiniLM in [`models_folder`]. See [`pull_into`].
pub fn pull(source: &Source, progress: &dyn Fn(u64, u64)) -> Result<PathBuf, EmbedError> {
    pull_into(&models_folder()?, source, progress)
}

/// Installs MiniLM in `folder` unless it is there and whole, and returns its file. `progress` is
/// given the bytes fetched and their total. A pull that fails or is killed installs nothing.
pub fn pull_into(
    folder: &Path,
    source: &Source,
    progress: &dyn Fn(u64, u64),
) -> Result<PathBuf, EmbedError> {
    let path = MiniLm::path_in(folder);
    let is_whole = || ModelFile::open(&path).is_ok_and(|it| sha256(it.bytes()) == INSTALLED_SHA256);
    // Asked before locking too, since a shared folder of models may be read-only.
    if is_whole() {
        return Ok(path);
    }
    let lock = fs::create_dir_all(folder).and_then(|()| File::create(path.with_extension("lock")));
    let _lock = lock.and_then(|it| it.lock().map(|()| it)).map_err(EmbedError::at(folder))?;
    if is_whole() {
        return Ok(path);
    }

    let total = TOKENIZER.size + GRAPH.size;
    let tokenizer = source.fetch(&TOKENIZER, &|done| progress(done, total))?;
    let graph = source.fetch(&GRAPH, &|done| progress(TOKENIZER.size + done, total))?;
    let model = convert(&graph, &tokenizer).expect("the pinned files hold the whole model");

    // The lock makes one name safe, and the next pull writes over what a killed one left.
    let partial = path.with_extension("partial");
    File::create(&partial)
        .and_then(|mut file| file.write_all(&model).and_then(|()| file.sync_all()))
        .and_then(|()| fs::rename(&partial, &path))
        .map_err(EmbedError::at(&path))?;
    Ok(path)
}

// The provider is deprecated for lacking post-quantum key exchange, which a public file that is
// checked by its hash does not need.
#[allow(deprecated)]
fn download(url: &str) -> Result<impl Read + use<>, ureq::Error> {
    // The system's certificates, since studios sit behind authorities of their own.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let request = ureq::get(url).config().tls_config(tls.build());
    let request = request.timeout_connect(Some(PATIENCE)).timeout_per_read(Some(PATIENCE));
    Ok(request.build().call()?.into_body().into_reader())
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
