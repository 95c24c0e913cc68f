//! Rules, their values and their examples as text for a terminal.

use super::examples::{Example, Examples};
use super::patterns::{Family, Pattern};
use super::terminal::{BOLD, CYAN, DIM, GREEN, RED, Terminal, YELLOW, style_of_outcome};
use super::{Count, rule};
use crate::wire::{Outcome, Outcomes, Sheet};
use anstyle::Style;
use std::collections::{BTreeMap, HashSet};
use unicode_width::UnicodeWidthStr;

const LISTED_VALUES: usize = 5;
const LISTED_ROWS: usize = 24;

impl Terminal<'_> {
    /// Each family's rule and one example. Where the edits themselves are shorter than that, they are shown instead.
    pub fn families(&self, families: &[Family], examples: &Examples) -> String {
        let (mut out, mut one_offs) = (String::new(), BTreeMap::<&str, Vec<&Family>>::new());
        let as_diff = |example: &Example| {
            let mut out = String::new();
            self.paint_line(&mut out, BOLD, &format!("example: {}", example.path));
            self.behaviour(&mut out, example.behaviour.as_ref().filter(|it| it.result() == Outcome::Differs));
            Terminal { is_example: true, ..self.with_values_of(example.behaviour.as_ref()) }
                .sections(&mut out, &example.sections);
            out
        };
        for family in families {
            if family.reach.files == 1 && family.reach.edits as usize <= family.variant_count() {
                one_offs.entry(&family.lead().example).or_default().push(family);
                continue;
            }
            self.heading(&mut out, family);
            let as_rule = self.forms(family) + &examples.of_family(family).map(as_diff).unwrap_or_default();
            let variants = family.forms.iter().flat_map(|form| &form.variants);
            let as_edits = (family.reach.edits as usize == family.variant_count()).then(|| {
                String::from_iter(variants.filter_map(|variant| examples.of_variant(&variant.id)).map(as_diff))
            });
            out += &as_edits.filter(|edits| edits.lines().count() < as_rule.lines().count()).unwrap_or(as_rule);
            out.push('\n');
        }
        for (path, families) in one_offs {
            families.iter().for_each(|family| self.heading(&mut out, family));
            let patterns =
                HashSet::from_iter(families.iter().flat_map(|family| &family.forms).map(|form| form.id.as_str()));
            let behaviour = examples.of_family(families[0]).and_then(|example| example.behaviour.clone());
            out += &as_diff(&Example {
                path: path.to_owned(),
                behaviour,
                sections: examples.in_first_file(path, &patterns, self.context),
            });
            out.push('\n');
        }
        out
    }

    fn heading(&self, out: &mut String, family: &Family) {
        self.paint(
            out,
            YELLOW,
            &format!("{} {} ", if family.forms.len() > 1 { "family" } else { "pattern" }, family.lead().id),
        );
        self.paint_line(out, BOLD, &family.lead().title);
        self.paint(out, Style::new(), &format!("{}, {}", family.extent(), family.variant_count().of("variant")));
        self.outcomes(out, &family.reach.evidence.behaviour);
        out.push('\n');
        family.evidence_sentences().iter().for_each(|sentence| self.paint_line(out, DIM, sentence));
    }

    pub fn outcomes(&self, out: &mut String, outcomes: &Outcomes) {
        for (outcome, count) in outcomes.gravest_first() {
            self.paint(out, style_of_outcome(outcome), &format!("  {} {outcome}", count.spelled()));
        }
    }

    /// The commonest form in full. Another one is only named if it has no value that the commonest lacks.
    pub fn forms(&self, family: &Family) -> String {
        let (mut out, lead) = (String::new(), family.lead());
        for form in &family.forms {
            if family.forms.len() > 1 {
                self.paint(&mut out, YELLOW, &format!("pattern {} ", form.id));
                self.paint(
                    &mut out,
                    Style::new(),
                    &format!("{}: {}", rule::form_label(&form.title, &lead.title), form.reach.edits.of("edit")),
                );
                self.outcomes(&mut out, &form.reach.evidence.behaviour);
                out.push('\n');
            }
            if form.id == lead.id || !form.sheet.adds_nothing_to(&lead.sheet) {
                self.sheet(&mut out, form);
            }
        }
        out
    }

    pub fn sheet(&self, out: &mut String, pattern: &Pattern) {
        let Sheet { lines, columns, rows, lists, origins, .. } = &pattern.sheet;
        for line in lines {
            let style = match rule::class_of(line) {
                "del" => RED,
                "add" => GREEN,
                _ => Style::new(),
            };
            self.paint_line(out, style, &format!("    {line}"));
        }
        let shown = &rows[..rows.len().min(LISTED_ROWS)];
        let width =
            |column: usize| shown.iter().map(|row| row.cells[column].width()).fold(columns[column].width(), usize::max);
        let widths = Vec::from_iter((0..columns.len()).map(width));
        let aligned = |cells: &[String]| {
            String::from_iter(
                cells.iter().zip(&widths).map(|(cell, width)| format!("  {cell}{}", " ".repeat(width - cell.width()))),
            )
        };
        if !rows.is_empty() {
            self.paint_line(out, CYAN, aligned(columns).trim_end());
        }
        for row in shown {
            self.paint(out, Style::new(), &aligned(&row.cells));
            self.paint(out, DIM, &format!("  ×{}", row.edits.spelled()));
            let variants = pattern.variants.iter().filter(|variant| row.variants.contains(&variant.id));
            let gravest = variants.filter_map(|variant| variant.behaviour.0.keys().max()).max();
            gravest.inspect(|outcome| self.paint(out, style_of_outcome(**outcome), &format!("  {outcome}")));
            out.push('\n');
        }
        if rows.len() > shown.len() {
            self.paint_line(out, DIM, &format!("  and {}", (rows.len() - shown.len()).of("commoner row")));
        }
        for hole in lists.iter().chain(origins) {
            self.paint(out, CYAN, &format!("  {}:", hole.names.join(", ")));
            self.paint_line(out, Style::new(), &format!(" {}", hole.sentence(LISTED_VALUES)));
        }
    }
}
