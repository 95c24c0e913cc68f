//! An optional index in four bytes, for the tables that have an entry for every instruction or ID.

/// No index reaches `u32::MAX`, since a file has at most 1 GiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Maybe(u32);

impl Maybe {
    pub const NONE: Maybe = Maybe(u32::MAX);

    pub fn get(self) -> Option<u32> {
        (self != Maybe::NONE).then_some(self.0)
    }
}

impl From<Option<u32>> for Maybe {
    fn from(index: Option<u32>) -> Maybe {
        index.map_or(Maybe::NONE, Maybe)
    }
}
