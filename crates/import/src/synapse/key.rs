//! The user's key, and the Fernet tokens that it opens.

use std::{env, path::Path};

use aes::cipher::{BlockModeDecrypt, KeyIvInit, block_padding::Pkcs7};
use base64::{Engine, engine::general_purpose::URL_SAFE};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use crate::{SourceError, file};

const VARIABLE: &str = "SYNAPSE_ENCRYPTION_KEY";
/// A version byte and a timestamp.
const HEADER_BYTES: usize = 9;
const BLOCK_BYTES: usize = 16;

/// It has no `Debug`, so that it cannot reach a log.
pub(super) struct Key {
    signing: Hmac<Sha256>,
    encryption: [u8; BLOCK_BYTES],
    /// What SYNAPSE writes to `key.fingerprint`.
    pub fingerprint: String,
    /// Where it was found.
    pub origin: String,
}

pub(super) enum Unopened {
    /// It is not a whole token.
    Torn,
    /// It is whole, and this key did not sign it.
    Foreign,
}

impl Key {
    /// The key for `store`: the one in `key_file`, or else where SYNAPSE looks for it.
    pub fn find(key_file: Option<&Path>, store: &Path) -> Result<Self, SourceError> {
        let from_file = |path: &Path| Self::new(&file::read(path)?, path.display().to_string());
        if let Some(path) = key_file {
            return from_file(path);
        }
        if let Some(text) = env::var_os(VARIABLE).filter(|text| !text.is_empty()) {
            return Self::new(text.as_encoded_bytes(), VARIABLE.to_owned());
        }
        let usual = env::home_dir().map(|home| home.join(".synapse/encryption.key"));
        let usual = usual.filter(|path| path.exists());
        from_file(&usual.ok_or_else(|| SourceError::MissingKey(store.to_owned()))?)
    }

    fn new(text: &[u8], origin: String) -> Result<Self, SourceError> {
        let text = text.trim_ascii();
        let bytes = URL_SAFE.decode(text).unwrap_or_default();
        if let ([signing, encryption], []) = bytes.as_chunks::<BLOCK_BYTES>()
            && let Ok(signing) = Hmac::new_from_slice(signing)
        {
            let fingerprint = sha256_hex(text, 8);
            return Ok(Self { signing, encryption: *encryption, fingerprint, origin });
        }
        Err(SourceError::MalformedKey(origin))
    }

    pub fn open(&self, token: &[u8]) -> Result<Vec<u8>, Unopened> {
        let bytes = URL_SAFE.decode(token).map_err(|_| Unopened::Torn)?;
        let (signed, tag) = bytes.split_last_chunk::<32>().ok_or(Unopened::Torn)?;
        let body = signed.get(HEADER_BYTES..).unwrap_or_default();
        let (iv, cipher) = body.split_first_chunk::<BLOCK_BYTES>().ok_or(Unopened::Torn)?;
        if cipher.is_empty() || !cipher.len().is_multiple_of(BLOCK_BYTES) {
            return Err(Unopened::Torn);
        }
        let signature = self.signing.clone().chain_update(signed);
        signature.verify_slice(tag).map_err(|_| Unopened::Foreign)?;
        cbc::Decryptor::<aes::Aes128>::new(&self.encryption.into(), iv.into())
            .decrypt_padded_vec::<Pkcs7>(cipher)
            .map_err(|_| Unopened::Foreign)
    }
}

/// The first `digits` hex digits of a SHA-256.
pub(super) fn sha256_hex(bytes: &[u8], digits: usize) -> String {
    Sha256::digest(bytes).iter().take(digits / 2).map(|byte| format!("{byte:02x}")).collect()
}
