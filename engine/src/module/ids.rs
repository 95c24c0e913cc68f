//! A module's IDs: what the file calls them, and where it defines them.

use super::Position;
use crate::hash;
use nonmax::NonMaxU32;
use std::fmt;
use std::ops::{Index, IndexMut};

/// An ID, numbered densely in order of first mention. Its [`Spelling`] is what the file calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(pub u32);

/// A value for each ID of a module.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PerId<T>(pub Vec<T>);

impl<T> Index<Id> for PerId<T> {
    type Output = T;
    fn index(&self, id: Id) -> &T {
        &self.0[id.0 as usize]
    }
}

impl<T> IndexMut<Id> for PerId<T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        &mut self.0[id.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spelling<'a> {
    Number(u32),
    Name(&'a str),
}

impl Spelling<'_> {
    pub fn hash(self) -> u64 {
        match self {
            Spelling::Number(number) => hash::mix(1, number.into()),
            Spelling::Name(name) => hash::bytes(name.as_bytes()),
        }
    }
}

impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Spelling::Number(number) => number.fmt(f),
            Spelling::Name(name) => name.fmt(f),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct IdTable<'a> {
    entries: Vec<Entry>,
    /// For each entry, whether its spelling is the index of a name.
    is_named: Vec<bool>,
    /// They stand apart, as most IDs of a large module are numbers.
    names: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Entry {
    definition: Option<NonMaxU32>,
    /// The ID's number, or the index of its name.
    spelling: u32,
}

impl<'a> IdTable<'a> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn spelling(&self, id: Id) -> Spelling<'a> {
        let (spelling, is_named) = (self.entries[id.0 as usize].spelling, self.is_named[id.0 as usize]);
        if is_named { Spelling::Name(self.names[spelling as usize]) } else { Spelling::Number(spelling) }
    }

    /// The spellings that are no numbers.
    pub fn names(&self) -> &[&'a str] {
        &self.names
    }

    pub fn definition(&self, id: Id) -> Option<Position> {
        self.entries[id.0 as usize].definition.map(u32::from)
    }

    /// Adds an ID that has not been mentioned yet.
    pub fn add(&mut self, spelling: Spelling<'a>) -> Id {
        let (spelling, is_named) = match spelling {
            Spelling::Number(number) => (number, false),
            Spelling::Name(name) => {
                self.names.push(name);
                (self.names.len() as u32 - 1, true)
            }
        };
        self.entries.push(Entry { definition: None, spelling });
        self.is_named.push(is_named);
        Id(self.entries.len() as u32 - 1)
    }

    /// Only an ID's first definition counts.
    pub fn define(&mut self, id: Id, position: Position) {
        self.entries[id.0 as usize].definition = NonMaxU32::new(self.definition(id).unwrap_or(position));
    }

    pub fn reserve(&mut self, count: usize) {
        self.entries.reserve(count);
        self.is_named.reserve(count);
        self.names.reserve(count / 2);
    }

    pub fn shrink(&mut self) {
        self.entries.shrink_to_fit();
        self.is_named.shrink_to_fit();
        self.names.shrink_to_fit();
    }
}
