//! The web page, as `build.rs` made it from the TypeScript in `src/`.

/// A path in a URL, a media type, and the content through gzip.
pub type File = (&'static str, &'static str, &'static [u8]);

/// Or why this build has no page.
pub const FILES: Result<&[File], &str> = include!(concat!(env!("OUT_DIR"), "/files.rs"));
