//! Lists are read a page at a time.

use crate::wire::Page;

/// Which part of a list is wanted. The cursor is the last ID seen or, for lists not ordered by ID, a count.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Window {
    /// The `next` of the previous page.
    pub cursor: Option<i64>,
    /// How many items to send: 100 by default, 1000 at most.
    pub limit: Option<u32>,
}

impl Window {
    pub fn new(cursor: Option<i64>, limit: u32) -> Window {
        Window { cursor, limit: Some(limit) }
    }

    fn size(self) -> usize {
        self.limit.unwrap_or(100).clamp(1, 1000) as usize
    }

    pub fn after(self) -> Option<i64> {
        self.cursor.map(|cursor| cursor.clamp(0, i64::MAX / 2))
    }

    /// One more than the page holds tells whether there is another.
    pub fn fetch_limit(self) -> i64 {
        self.size() as i64 + 1
    }

    pub fn page_by_id<T>(self, mut items: Vec<T>, id: impl Fn(&T) -> i64) -> Page<T> {
        let has_more = items.len() > self.size();
        items.truncate(self.size());
        Page { next: items.last().filter(|_| has_more).map(id), items }
    }

    /// The page of a list that is in memory.
    pub fn page_of<T>(self, items: impl IntoIterator<Item = T>) -> Page<T> {
        self.page_by_count(items.into_iter().skip(self.after().unwrap_or(0) as usize).take(self.size() + 1).collect())
    }

    pub fn page_by_count<T>(self, items: Vec<T>) -> Page<T> {
        self.page_by_id(items, |_| self.after().unwrap_or(0) + self.size() as i64)
    }
}
