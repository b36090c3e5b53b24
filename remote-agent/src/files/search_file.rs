//! The one call of the searcher, whose code would otherwise be in the agent once for each kind of sink.

use std::{io, path::Path};

use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink};

pub fn search_file(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    path: &Path,
    sink: Box<dyn Sink<Error = io::Error> + '_>,
) -> io::Result<()> {
    searcher.search_path(matcher, path, sink)
}
