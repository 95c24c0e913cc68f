//! Says which of a folder's files are a suite's, and which expectation each output stands for.

use crate::paths::PathFilter;

#[derive(Clone, Default)]
pub struct Selection {
    pub output_suffix: String,
    pub expected_suffix: String,
    /// It sees the paths of expectations.
    pub filter: PathFilter,
    /// What the filter sees before each path: empty, or ending in a slash.
    pub folder: String,
    /// Whether an expectation without an output is no removal.
    pub partial: bool,
}

impl Selection {
    pub fn is_expectation(&self, path: &str) -> bool {
        path.ends_with(&self.expected_suffix) && self.filter.accepts(&format!("{}{path}", self.folder))
    }

    pub fn expectations<T>(&self, files: impl IntoIterator<Item = (String, T)>) -> impl Iterator<Item = (String, T)> {
        files.into_iter().filter(|(path, _)| self.is_expectation(path))
    }

    /// The outputs, each under the path of its expectation.
    pub fn outputs<T>(&self, files: impl IntoIterator<Item = (String, T)>) -> impl Iterator<Item = (String, T)> {
        let renamed = |(path, file): (String, T)| {
            Some((path.strip_suffix(&self.output_suffix)?.to_owned() + &self.expected_suffix, file))
        };
        self.expectations(files.into_iter().filter_map(renamed))
    }
}
