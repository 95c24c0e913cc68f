//! The text that two of glslang's listings both begin with. It is often a third of them, and need not be read.

use super::{array, listing};
use memchr::memmem;

/// Every line that starts a module or mentions an ID has one of these.
const SIGNS_OF_MODULES: [&str; 5] = ["Version", "Op", "SPIR-V", "0x0", "%"];

/// How many bytes of whole lines can be left out of a diff that shows `context` lines around each change.
pub(crate) fn skippable_length(old: &str, new: &str, context: usize) -> usize {
    let (old_bytes, new_bytes) = (old.as_bytes(), new.as_bytes());
    let mut length = common_length(old_bytes, new_bytes);
    for sign in SIGNS_OF_MODULES {
        length = memmem::find(&old_bytes[..length], sign.as_bytes()).unwrap_or(length);
    }
    let length = memchr::memrchr(b'\n', &old_bytes[..length]).map_or(0, |line_end| line_end + 1);
    // All the lines of source code are needed, to tell what its names refer to.
    if length == 0 || !listing::is_in(&old[length - 1..]) || !listing::is_in(&new[length - 1..]) {
        return 0;
    }
    // One line more than is shown tells the diff that there is a gap. A module takes the layout before it along.
    let (mut start, mut kept) = (length, 0);
    for line in old[..length].split_inclusive('\n').rev() {
        if kept > context {
            break;
        }
        start -= line.len();
        kept += usize::from(!array::is_wrapping(line));
    }
    start
}

/// Up to a few bytes short, as whole chunks are compared.
pub(crate) fn common_length(old: &[u8], new: &[u8]) -> usize {
    const CHUNK: usize = 64;
    CHUNK * old.as_chunks::<CHUNK>().0.iter().zip(new.as_chunks::<CHUNK>().0).take_while(|(a, b)| a == b).count()
}
