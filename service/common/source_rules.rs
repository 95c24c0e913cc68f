//! Which shader an expectation was compiled from, by its path.

/// Rules such as `*.out=../*`, which lead from an expectation's path to its shader's. Both start at the folder of expectations.
#[derive(Clone, Default)]
pub struct SourceRules(Vec<[(String, String); 2]>);

impl SourceRules {
    pub fn new(rules: &[String]) -> Result<SourceRules, String> {
        let around_star = |text: &str| {
            let (start, end) = text.trim().split_once('*').filter(|(_, end)| !end.contains('*'))?;
            Some((start.to_owned(), end.to_owned()))
        };
        let parse = |rule: &String| {
            let halves = rule.split_once('=').and_then(|(from, to)| Some([around_star(from)?, around_star(to)?]));
            halves.filter(|[_, (start, _)]| !start.starts_with('/')).ok_or_else(|| {
                format!("the source rule {rule:?} needs two relative paths with one * in each, as in *.out=../*")
            })
        };
        rules.iter().map(parse).collect::<Result<_, _>>().map(SourceRules)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The paths that the shader may have, in the order to try them.
    pub fn candidates(&self, path: &str) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(move |[from, to]| {
            let stem = path.strip_prefix(&from.0)?.strip_suffix(&from.1)?;
            Some(format!("{}{stem}{}", to.0, to.1))
        })
    }
}
