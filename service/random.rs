//! Random names for secrets and for requests that may be repeated.

pub fn bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// 256 random bits in hexadecimal.
pub fn secret() -> String {
    hex::encode(bytes())
}
