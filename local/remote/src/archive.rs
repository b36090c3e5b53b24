//! A large value as one field of a request. A laptop's uplink is slow, so it is compressed.

use std::io::{BufWriter, Read};

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use mework_protocol::api::MAX_REQUEST_BYTES;
use serde::{Serialize, de::DeserializeOwned};

/// The rest of a request is far smaller than the difference.
const MAX_PACKED_BYTES: usize = MAX_REQUEST_BYTES - 8 * 1024 * 1024;
const MAX_UNPACKED_BYTES: usize = 1024 * 1024 * 1024;

pub fn pack(value: &impl Serialize) -> Result<String> {
    let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
    serde_json::to_writer(&mut writer, value)?;
    let packed = BASE64_STANDARD.encode(writer.into_inner().map_err(|error| error.into_error())?.finish()?);
    ensure!(packed.len() <= MAX_PACKED_BYTES, "compressed, it is over the limit of {} MiB", MAX_PACKED_BYTES >> 20);
    Ok(packed)
}

pub fn unpack<T: DeserializeOwned>(packed: &str) -> Result<T> {
    let compressed = BASE64_STANDARD.decode(packed)?;
    let mut json = Vec::new();
    GzDecoder::new(&compressed[..]).take(MAX_UNPACKED_BYTES as u64 + 1).read_to_end(&mut json)?;
    ensure!(json.len() <= MAX_UNPACKED_BYTES, "it is over the limit of {} MiB", MAX_UNPACKED_BYTES >> 20);
    serde_json::from_slice(&json).context("this version of Mework can't read it")
}
