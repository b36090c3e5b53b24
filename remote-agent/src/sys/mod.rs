//! Everything that differs between Unix and Windows. Both modules offer the same names.

mod facts;
pub use facts::*;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;
