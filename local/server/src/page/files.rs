//! Serves the page's files. They hold no secret, so they need no token.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};

/// Nothing loads from elsewhere, and no text can become markup or script. Only styles may be inline: xterm.js has no
/// other way.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Or why this build has none.
#[derive(Clone, Copy)]
pub struct Page(pub Result<&'static [File], &'static str>);

/// A path in a URL, a media type, and the content through gzip.
pub type File = (&'static str, &'static str, &'static [u8]);

impl Page {
    pub fn serve(self, path: &str) -> Response {
        let path = if path == "/" { "/index.html" } else { path };
        let Some((_, media_type, gzip)) = self.0.unwrap_or_default().iter().find(|(name, ..)| *name == path) else {
            return (StatusCode::NOT_FOUND, self.0.err().unwrap_or("There is no such page.")).into_response();
        };
        let is_named_by_content = path.starts_with("/assets/");
        let headers = [
            (header::CONTENT_TYPE, *media_type),
            (header::CONTENT_ENCODING, "gzip"),
            (header::CACHE_CONTROL, if is_named_by_content { "max-age=31536000, immutable" } else { "no-store" }),
            (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        (headers, *gzip).into_response()
    }
}
