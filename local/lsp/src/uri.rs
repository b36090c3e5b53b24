//! A host's paths as `file:` URIs. They are never this machine's, so its own conversions don't apply.

use mework_shared::HostPath;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

pub fn of(path: &HostPath) -> String {
    let path = match path.as_str() {
        unix if unix.starts_with('/') => unix.to_owned(),
        windows => format!("/{}", windows.replace('\\', "/")),
    };
    format!("file://{}", utf8_percent_encode(&path, ESCAPED))
}

/// One that names no file stays as it is.
pub fn path_of(uri: &str) -> HostPath {
    let Some(path) = uri.strip_prefix("file://") else { return uri.into() };
    let path = percent_decode_str(path).decode_utf8_lossy();
    match path.as_bytes() {
        [b'/', drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("{}{}", drive.to_ascii_uppercase() as char, path[2..].replace('/', "\\")).into()
        }
        _ => path.into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_comes_back_as_it_was() {
        for path in ["/home/é/a b#c%20?.rs", r"C:\src\a b.rs"] {
            assert_eq!(super::path_of(&super::of(&path.into())).as_str(), path);
        }
        assert_eq!(super::path_of("file:///c%3A/src/a.rs").as_str(), r"C:\src\a.rs");
    }
}
