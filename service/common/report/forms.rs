//! Finds the patterns that are forms of one idea, and gives each pattern a title of its own.

use super::patterns::Pattern;
use spirv_review_engine::Form;
use std::collections::{HashMap, HashSet};

/// The patterns of each family. In both, those that come first in `patterns` come first.
pub fn families(patterns: Vec<Pattern>) -> Vec<Vec<Pattern>> {
    let (mut families, mut leads) = (Vec::<Vec<Pattern>>::new(), HashMap::<u64, Vec<(Form, usize)>>::new());
    let (mut first_with, mut taken) = (HashMap::<String, usize>::new(), HashSet::new());
    for mut pattern in patterns {
        let form = pattern.typed_rule.form();
        let alike = leads.entry(form.key()).or_default();
        let lead = alike.iter().find(|(lead, _)| !pattern.rule.is_empty() && form.is_like(lead));
        let family = lead.map_or(families.len(), |&(_, family)| family);
        let (stem, differences, namesake) = match lead {
            Some((lead, _)) => (families[family][0].title.clone(), form.differences(lead), family),
            None => (pattern.title.clone(), Vec::new(), *first_with.entry(pattern.title.clone()).or_insert(family)),
        };
        let distinctions = families.get(namesake).map(|other| pattern.typed_rule.distinctions(&other[0].typed_rule));
        let last_resort = format!("pattern {}", pattern.id);
        let further = std::iter::once(None).chain(distinctions.into_iter().flatten().chain([last_resort]).map(Some));
        let title =
            |further: Option<String>| match Vec::from_iter(differences.iter().cloned().chain(further)).join(", ") {
                words if words.is_empty() => stem.clone(),
                words => format!("{stem} ({words})"),
            };
        pattern.title = further.map(title).find(|title| taken.insert(title.clone())).unwrap_or_default();
        if family == families.len() {
            alike.push((form, family));
            families.push(Vec::new());
        }
        pattern.family = families[family].first().unwrap_or(&pattern).id.clone();
        families[family].push(pattern);
    }
    families
}
