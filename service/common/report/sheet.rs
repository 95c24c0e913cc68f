//! Lays out what stands in a rule's holes, so that values which belong together are read together.

use crate::wire::{HoleValue, HoleValues, Row, Sheet};
use spirv_review_engine::{Hole, Origin, Role, Rule};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// What is said of a hole in the edits that give it no value of its own.
const OPEN: &str = "(any value)";
/// A longer value stands beside the rule, and not in it.
const LONGEST_FILLING: usize = 48;
/// Longer values lose what they all start and end with, but for this many characters.
const LONGEST_WHOLE_VALUE: usize = 60;
const KEPT_AROUND_DIFFERENCE: usize = 16;
const LISTED_NAMES: usize = 3;

/// One variant of the rule.
pub struct Filling<'a> {
    pub variant: &'a str,
    pub edits: u64,
    pub holes: &'a [Hole],
}

/// Holes that agree in every variant, with their value in each.
struct Column<'a> {
    names: Vec<&'a str>,
    role: Role,
    cells: Vec<Option<&'a Hole>>,
}

fn untyped(cell: Option<&Hole>) -> &str {
    cell.map_or(OPEN, |hole| hole.untyped.as_ref().unwrap_or(&hole.value))
}

fn typed(cell: Option<&Hole>) -> &str {
    cell.map_or(OPEN, |hole| &hole.value)
}

impl<'a> Column<'a> {
    /// The value that every variant has, or failing that, the number that they all have in some type.
    fn only_value(&self) -> Option<&'a str> {
        let spellings: [fn(Option<&Hole>) -> &str; 2] = [typed, untyped];
        let is_uniform = |spell: &&fn(Option<&Hole>) -> &str| {
            self.cells.iter().all(|&cell| cell.is_some() && spell(cell) == spell(self.cells[0]))
        };
        spellings.iter().find(is_uniform).map(|spell| spell(self.cells[0]))
    }

    fn list(&self, fillings: &[Filling], with_variants: bool) -> HoleValues {
        let mut values: BTreeMap<&str, HoleValue> = BTreeMap::new();
        // The commonest variant of each value comes last.
        for (&cell, filling) in self.cells.iter().zip(fillings) {
            let new = || HoleValue { value: typed(cell).to_owned(), edits: 0, variant: None, variants: Vec::new() };
            let value = values.entry(typed(cell)).or_insert_with(new);
            (value.edits, value.variant) = (value.edits + filling.edits, cell.map(|_| filling.variant.to_owned()));
            value.variants.extend(with_variants.then(|| filling.variant.to_owned()));
        }
        let mut values = Vec::from_iter(values.into_values());
        values.sort_by_key(|value| value.edits);
        HoleValues { names: self.names.iter().map(|&name| name.to_owned()).collect(), values, omitted: 0 }
    }
}

/// `fillings` have the rare ones first.
fn columns<'a>(fillings: &[Filling<'a>]) -> Vec<Column<'a>> {
    let (mut alone, mut index_of) = (Vec::<Column>::new(), HashMap::new());
    for (row, filling) in fillings.iter().enumerate().rev() {
        for hole in filling.holes {
            let index = *index_of.entry(hole.name.as_str()).or_insert(alone.len());
            if index == alone.len() {
                alone.push(Column { names: vec![&hole.name], role: hole.role, cells: vec![None; fillings.len()] });
            }
            alone[index].cells[row] = Some(hole);
        }
    }
    let (mut shared, mut index_of) = (Vec::<Column>::new(), HashMap::new());
    for column in alone {
        let key = (column.role as u8, Vec::from_iter(column.cells.iter().map(|&cell| typed(cell))));
        let index = *index_of.entry(key).or_insert(shared.len());
        match shared.get_mut(index) {
            Some(first) => first.names.extend(column.names),
            None => shared.push(column),
        }
    }
    shared
}

/// Each hole's values by themselves.
pub fn hole_values(fillings: &[Filling]) -> Vec<HoleValues> {
    columns(fillings).iter().map(|column| column.list(fillings, false)).collect()
}

/// `origins` has the number of edits for each.
pub fn sheet(rule: &Rule, fillings: &[Filling], origins: &BTreeMap<Origin, u64>) -> Sheet {
    let (mut sheet, columns) = (Sheet::default(), columns(fillings));
    let (mut filled, mut varying, in_rule) = (HashMap::new(), Vec::new(), rule.hole_names());
    let apart_from_place = |row: usize| {
        Vec::from_iter(columns.iter().filter(|it| it.role != Role::Surroundings).map(|it| typed(it.cells[row])))
    };
    let place_tells_apart = HashSet::<_>::from_iter((0..fillings.len()).map(apart_from_place)).len() < fillings.len();
    for column in &columns {
        let mut names = column.names.clone();
        match (column.only_value(), column.role) {
            (Some(_), Role::Surroundings) => continue,
            (None, Role::Surroundings) if !place_tells_apart => continue,
            (None, Role::Value) => {
                varying.push(column);
                continue;
            }
            // A list with a member that is left open has `_` there.
            (Some(value), _)
                if value.chars().count() <= LONGEST_FILLING && !value.split(", ").any(|member| member == "_") =>
            {
                filled.extend(names.extract_if(.., |name| in_rule.contains(name)).map(|name| (name, value)));
            }
            _ => {}
        }
        if !names.is_empty() {
            let mut list = Column { names, role: column.role, cells: column.cells.clone() }.list(fillings, true);
            abridge(list.values.iter_mut().map(|value| &mut value.value).collect());
            sheet.lists.push(list);
        }
    }
    sheet.lines = rule.lines_with(&|name| filled.get(name).copied());
    sheet.columns = varying.iter().map(|column| column.names.join(", ")).collect();
    sheet.rows = if varying.is_empty() { Vec::new() } else { rows(&varying, fillings) };
    let numbers = fillings.iter().take(1).flat_map(|filling| filling.holes).filter(|hole| hole.role == Role::Value);
    sheet.numbers = varying.is_empty().then(|| numbers.map(|hole| untyped(Some(hole)).to_owned()).collect());
    sheet.origins = origin_lists(origins);
    sheet
}

fn rows(columns: &[&Column], fillings: &[Filling]) -> Vec<Row> {
    let mut rows: BTreeMap<Vec<&str>, Row> = BTreeMap::new();
    for (index, filling) in fillings.iter().enumerate() {
        let cells = Vec::from_iter(columns.iter().map(|column| untyped(column.cells[index])));
        let new = |cells: &Vec<&str>| Row {
            cells: cells.iter().map(|&cell| cell.to_owned()).collect(),
            edits: 0,
            variants: Vec::new(),
        };
        let row = rows.entry(cells).or_insert_with_key(new);
        row.edits += filling.edits;
        row.variants.push(filling.variant.to_owned());
    }
    let mut rows = Vec::from_iter(rows.into_values());
    rows.sort_by_key(|row| row.edits);
    (0..columns.len()).for_each(|column| abridge(rows.iter_mut().map(|row| &mut row.cells[column]).collect()));
    rows
}

/// Shortens long values to the part in which they differ.
fn abridge(mut values: Vec<&mut String>) {
    let texts = Vec::from_iter(values.iter().map(|value| Vec::from_iter(value.chars())));
    let shortest = texts.iter().map(Vec::len).min().unwrap_or(0);
    if texts.len() < 2 || shortest <= LONGEST_WHOLE_VALUE {
        return;
    }
    let start = (0..shortest).take_while(|&at| texts.iter().all(|text| text[at] == texts[0][at])).count();
    let from_end = |text: &[char], at: usize| text[text.len() - 1 - at];
    let end = (0..shortest - start)
        .take_while(|&at| texts.iter().all(|text| from_end(text, at) == from_end(&texts[0], at)))
        .count();
    let (start, end) = (start.saturating_sub(KEPT_AROUND_DIFFERENCE), end.saturating_sub(KEPT_AROUND_DIFFERENCE));
    let dots = |cut: usize| if cut > 0 { "…" } else { "" };
    for (value, text) in values.iter_mut().zip(&texts) {
        **value = format!("{}{}{}", dots(start), String::from_iter(&text[start..text.len() - end]), dots(end));
    }
}

fn origin_lists(origins: &BTreeMap<Origin, u64>) -> Vec<HoleValues> {
    let origins = Vec::from_iter(origins);
    let value = |alike: &[(&Origin, &u64)]| {
        let names = BTreeSet::from_iter(alike.iter().filter_map(|(origin, _)| origin.name.as_deref()));
        let listed =
            Vec::from_iter(names.iter().take(LISTED_NAMES).copied().chain((names.len() > LISTED_NAMES).then_some("…")));
        let named = if listed.is_empty() { String::new() } else { format!(" ({})", listed.join(", ")) };
        let edits = alike.iter().map(|(_, edits)| **edits).sum();
        HoleValue { value: format!("{}{named}", alike[0].0.producer), edits, variant: None, variants: Vec::new() }
    };
    let list = |of_hole: &[(&Origin, &u64)]| {
        let mut values = Vec::from_iter(of_hole.chunk_by(|a, b| a.0.producer == b.0.producer).map(value));
        values.sort_by_key(|value| value.edits);
        HoleValues { names: vec![format!("{} comes from", of_hole[0].0.hole)], values, omitted: 0 }
    };
    origins.chunk_by(|a, b| a.0.hole == b.0.hole).map(list).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sheet_of(variants: &[(u64, Vec<Hole>)]) -> Sheet {
        let fillings =
            Vec::from_iter(variants.iter().map(|(edits, holes)| Filling { variant: "v", edits: *edits, holes }));
        sheet(&Rule::default(), &fillings, &BTreeMap::new())
    }

    #[test]
    fn a_wrong_pairing_of_common_values_is_a_row_of_its_own_and_types_fold() {
        let variant = |edits, of_type: &str, shuffle: &str, index: &str| {
            let place = Hole::new("after", format!("{edits}")).with_role(Role::Surroundings);
            (
                edits,
                vec![
                    Hole::new("T1", of_type).with_role(Role::Type),
                    Hole::new("N1", shuffle),
                    Hole::new("C1", index),
                    place,
                ],
            )
        };
        let sheet = sheet_of(&[
            variant(1, "f32", "4 1", "1"),
            variant(5, "f16", "4 1", "0"),
            variant(6, "f32", "4 1", "0"),
            variant(12, "f32", "0 4", "1"),
        ]);
        let rows = Vec::from_iter(sheet.rows.iter().map(|row| format!("{} ×{}", row.cells.join("|"), row.edits)));
        assert_eq!(rows, ["4 1|1 ×1", "4 1|0 ×11", "0 4|1 ×12"]);
        assert_eq!(Vec::from_iter(sheet.lists.iter().map(|list| list.sentence(9))), ["f16 ×5, f32 ×19"]);
    }

    #[test]
    fn long_values_keep_the_part_that_differs() {
        let variant = |last: &str| (1, vec![Hole::new("S1", format!("{}{last}{}", "a".repeat(500), "z".repeat(500)))]);
        let sheet = sheet_of(&[variant("1"), variant("2")]);
        assert_eq!(sheet.rows[1].cells, [format!("…{}2{}…", "a".repeat(16), "z".repeat(16))]);
    }
}
