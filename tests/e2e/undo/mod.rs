//! What a turn changed, taking it back, and bringing it back again.

mod company;
mod copies;
mod property;
mod released;
mod turns;

use mework_testkit::TestHost;

const COMMIT: &str = "git add -A; git -c user.name=t -c user.email=t@t commit -qm first";

/// Every file's kind, mode and content.
fn files(host: &TestHost, top: &str) -> String {
    host.sh(&format!(
        "find {top} -printf '%p %y %m %l\\n' -type f -readable -exec cksum {{}} + | LC_ALL=C sort | cat -v"
    ))
}

/// The same, apart from Git's own.
fn working_files(host: &TestHost) -> String {
    files(host, ". -name .git -prune -o")
}
