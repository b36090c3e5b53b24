//! Compares secrets in a time that gives nothing away.

pub fn is_same_secret(known: &str, given: &str) -> bool {
    subtle::ConstantTimeEq::ct_eq(known.as_bytes(), given.as_bytes()).into()
}
