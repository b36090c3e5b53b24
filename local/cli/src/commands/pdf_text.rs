//! `pdf-text`, which the controller runs for each PDF that a model reads.

use std::io::{self, Read, Write};

use anyhow::Result;

/// A form feed ends each page.
pub fn print() -> Result<()> {
    #[cfg(target_os = "linux")]
    {
        // A small file can unpack to any size.
        const MOST_MEMORY: Option<u64> = Some(2 << 30);
        let limit = rustix::process::Rlimit { current: MOST_MEMORY, maximum: MOST_MEMORY };
        let _ = rustix::process::setrlimit(rustix::process::Resource::Data, limit);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let mut output = io::stdout().lock();
    for page in pdf_extract::extract_text_from_mem_by_pages(&bytes)? {
        write!(output, "{}\x0c", page.replace('\x0c', "\n"))?;
    }
    Ok(output.flush()?)
}
