//! Compares two documents: pairs their modules, diffs the text around them, and reaches a verdict.

mod code;
mod estimate;
mod interface;
mod lines;
mod marks;
mod pair;
mod source;
pub(crate) mod text;
pub(crate) mod trace;

use crate::check::Unconfirmed;
use crate::grammar::Grammar;
use crate::line_diff::line_diff;
use crate::matching::Distrust;
use crate::measure::{Measure, Measures};
use crate::model::{Change, FileDiff, Note, Reason, Side, Verdict};
use crate::module::{Module, Spelling};
use crate::read::{Document, Part, Remark, Source, mentioned_ids, preamble};
use crate::rules;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// How to compare files, and how much to keep of the result.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The grammar to read them with.
    pub grammar: &'a Grammar,
    /// How many unchanged lines to keep around each change, or `None` for all.
    pub context: Option<usize>,
    /// Show IDs as the new file spells them, without friendly names.
    pub raw_ids: bool,
    /// Render the lines of the diff. Without them there is still a verdict, a size and all else. Edits need them.
    pub lines: bool,
    /// Say what each part of a line of assembly is.
    pub tokens: bool,
    /// Mark the words in which a line differs from the one that it replaces.
    pub marks: bool,
    /// Split the diff into edits, and state their rules.
    pub edits: bool,
    /// Fill in each module's ID map.
    pub id_map: bool,
    /// Do not match variables by their descriptor set and binding. A change of those is still shown.
    pub ignore_set_binding: bool,
    /// Do not match variables by their location. A change of it is still shown.
    pub ignore_location: bool,
    /// In source code, excuse generated names such as `v_14` that only got other serial numbers.
    pub rename_temporaries: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        let grammar = Grammar::builtin();
        Options {
            grammar,
            context: None,
            raw_ids: false,
            lines: true,
            tokens: false,
            marks: true,
            edits: false,
            id_map: false,
            ignore_set_binding: false,
            ignore_location: false,
            rename_temporaries: false,
        }
    }
}

impl Options<'_> {
    fn wants_lines(&self) -> bool {
        self.lines || self.edits
    }

    fn distrust(&self) -> Distrust {
        Distrust { set_and_binding: self.ignore_set_binding, location: self.ignore_location }
    }
}

/// Compares two files by meaning. `None` stands for a file that is not there.
pub fn compare(old: Option<&[u8]>, new: Option<&[u8]>, options: &Options) -> FileDiff {
    with_documents(old, new, options, |sides| {
        let failures: Vec<Note> = sides.notes(|document| document.failure.as_slice());
        let mut diff = match failures.is_empty() {
            true => compare_documents(sides, options).unwrap_or_else(|Unconfirmed { line, cause }| {
                let note = Note {
                    side: None,
                    line: None,
                    message: format!("the match was not confirmed near line {line}: {cause}"),
                };
                text::fall_back(sides, vec![note], options)
            }),
            false => text::fall_back(sides, failures, options),
        };
        let is_equivalent = diff.verdict == Verdict::Equivalent;
        diff.reasons.retain(|&reason| is_equivalent || reason.verdict() != Verdict::Equivalent);
        if is_equivalent {
            diff.sections.clear();
            diff.reasons.extend(sides.differences_of_form());
            diff.reasons.extend(diff.reasons.is_empty().then_some(Reason::Layout));
        }
        diff.reasons.sort_unstable();
        diff.reasons.dedup();
        if options.edits && !is_equivalent {
            let mut sections = std::mem::take(&mut diff.sections);
            sections.iter_mut().for_each(|section| rules::add_text_edits(&mut section.lines, &mut diff));
            diff.sections = sections;
            rules::cover_the_rest(&mut diff, [old, new]);
        }
        diff
    })
}

/// Compares two files line by line, as a text tool would. Binaries are disassembled first.
pub fn compare_as_text(old: Option<&[u8]>, new: Option<&[u8]>, options: &Options) -> FileDiff {
    with_documents(old, new, options, |sides| text::fall_back(sides, Vec::new(), options))
}

struct Sides<'a> {
    old: Document<'a>,
    new: Document<'a>,
    is_present: [bool; 2],
}

fn with_documents(
    old: Option<&[u8]>,
    new: Option<&[u8]>,
    options: &Options,
    compare: impl Fn(&Sides) -> FileDiff,
) -> FileDiff {
    if old == new {
        return FileDiff::empty(Verdict::Identical);
    }
    let sources = [old, new].map(|file| Source::new(file.unwrap_or_default()));
    let start = match options.context {
        Some(context) if !options.rename_temporaries => {
            preamble::skippable_length(&sources[0].text, &sources[1].text, context)
        }
        _ => 0,
    };
    let old_document = Document::read_from(start, None, &sources[0], options.grammar);
    let new_document = Document::read_from(start, Some(&old_document), &sources[1], options.grammar);
    let sides = Sides { old: old_document, new: new_document, is_present: [old.is_some(), new.is_some()] };
    let mut diff = compare(&sides);
    diff.measures = Measures { old: Measure::of_document(&sides.old), new: Measure::of_document(&sides.new) };
    diff.text_diff_lines = estimate::text_diff_lines(&sides.old, &sides.new);
    if options.marks && options.wants_lines() {
        diff.sections.iter_mut().for_each(|section| marks::mark(&mut section.lines));
    }
    for line in diff.sections.iter_mut().flat_map(|section| &mut section.lines) {
        diff.size.count(line.change, line.debug);
        if !options.tokens {
            line.tokens = Vec::new();
        }
    }
    if !options.wants_lines() {
        diff.sections.clear();
    }
    diff
}

impl Sides<'_> {
    fn present(&self) -> impl Iterator<Item = (Side, &Document<'_>)> {
        let both = [(Side::Old, &self.old), (Side::New, &self.new)];
        both.into_iter().zip(self.is_present).filter_map(|(side, is_present)| is_present.then_some(side))
    }

    fn notes(&self, remarks: impl for<'d> Fn(&'d Document) -> &'d [Remark]) -> Vec<Note> {
        let note =
            |side, remark: &Remark| Note { side: Some(side), line: remark.line, message: remark.message.clone() };
        self.present()
            .flat_map(|(side, document)| remarks(document).iter().map(move |remark| note(side, remark)))
            .collect()
    }

    /// The gravest verdict that any reason leads to. A changed line or instruction that no reason accounts for is a change.
    fn verdict(&self, diff: &FileDiff) -> Verdict {
        let gravest = diff.reasons.iter().map(|reason| reason.verdict()).max().unwrap_or(Verdict::Equivalent);
        let has_changes = || {
            diff.lines().any(|line| line.is_changed())
                || diff.modules.iter().any(|module| !module.removed.is_empty() || !module.added.is_empty())
        };
        match self.is_present {
            [false, _] => Verdict::Added,
            [_, false] => Verdict::Removed,
            _ if gravest == Verdict::Equivalent && has_changes() => Verdict::Changed,
            _ => gravest,
        }
    }

    fn differences_of_form(&self) -> impl Iterator<Item = Reason> {
        let (old, new) = (self.old.source, self.new.source);
        let are_text = !old.is_binary && !new.is_binary;
        let has_final_newline = |source: &Source| source.text.ends_with('\n');
        let line_ends =
            old.has_carriage_returns != new.has_carriage_returns || has_final_newline(old) != has_final_newline(new);
        [(old.encoding != new.encoding, Reason::Encoding), (line_ends, Reason::LineEnds)]
            .into_iter()
            .filter_map(move |(differs, reason)| (are_text && differs).then_some(reason))
    }
}

/// A part of a document as the line diff sees it.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Item<'a> {
    Line(&'a str),
    /// A line that may refer to an ID that was renamed. It equals no line of the other side.
    Stale(Side, &'a str),
    /// A module's position in the old file and in the new.
    Module(Option<usize>, Option<usize>),
}

fn compare_documents(sides: &Sides, options: &Options) -> Result<FileDiff, Unconfirmed> {
    if let Some(diff) = code::compare(sides, options) {
        return Ok(diff);
    }
    let (old, new) = (&sides.old, &sides.new);
    let (in_new, in_old) = pair_modules(&old.modules, &new.modules);
    let paired = in_new.iter().enumerate().filter_map(|(a, b)| Some((&old.modules[a], &new.modules[(*b)?])));
    let renamed: FxHashSet<Spelling> =
        paired.flat_map(|(old, new)| pair::renamed_mentions(old, new, options)).collect();
    let in_new_names = options.rename_temporaries.then(|| code::renamed_beside_modules(sides)).flatten();
    let (old_numbers, mut old_items) =
        items_of(old, new, Side::Old, &renamed, |index| Item::Module(Some(index), in_new[index]));
    let (new_numbers, new_items) =
        items_of(new, old, Side::New, &renamed, |index| Item::Module(in_old[index], Some(index)));

    let mut diff = FileDiff::empty(Verdict::Changed);
    if let Some(renamed_lines) = &in_new_names {
        let places = old_items.iter_mut().filter(|item| matches!(item, Item::Line(_)));
        places.zip(renamed_lines).for_each(|(item, text)| *item = Item::Line(text));
        diff.reasons.push(Reason::Temporaries);
    }
    diff.notes = sides.notes(|document| &document.remarks);
    if !renamed.is_empty() {
        let message =
            "text that mentions an ID is shown as changed, as that ID now stands for something else".to_owned();
        diff.notes.push(Note { side: None, line: None, message });
    }
    let has_several = old.modules.len().max(new.modules.len()) > 1;
    let mut lines = text::Lines::new(options.context);
    for (change, i, j) in line_diff(&old_items, &new_items) {
        let (old_number, new_number) = (i.map(|i| old_numbers[i]), j.map(|j| new_numbers[j]));
        match i.map(|i| &old_items[i]).or(j.map(|j| &new_items[j])) {
            Some(&(Item::Line(text) | Item::Stale(_, text))) => {
                diff.reasons.extend(
                    (change != Change::Same && diff.reasons.last() != Some(&Reason::Text)).then_some(Reason::Text),
                );
                lines.push(change, old_number, new_number, text.into());
            }
            Some(&Item::Module(a, b)) => {
                let modules = (a.map(|a| &old.modules[a]), b.map(|b| &new.modules[b]));
                let title = modules.1.or(modules.0).map(pair::title).unwrap_or_default();
                let is_moved = change != Change::Same && a.is_some() && b.is_some();
                diff.reasons.extend((change != Change::Same).then_some(Reason::Modules));
                if is_moved {
                    lines.push(change, old_number, new_number, format!("[module {title}]").into());
                }
                if !(is_moved && change == Change::Removed) {
                    diff.sections.extend(lines.take_section());
                    pair::compare(modules, (a, b), has_several.then_some(title), options, &mut diff)?;
                }
            }
            None => {}
        }
    }
    diff.sections.extend(lines.take_section());
    diff.opcodes.retain(|_, change| *change != 0);
    diff.verdict = sides.verdict(&diff);
    for (side, document) in sides.present().filter(|(_, document)| document.modules.is_empty()) {
        let message = if document.parts.is_empty() {
            "the file is empty"
        } else {
            "no SPIR-V module found, so it is compared as text"
        };
        diff.notes.push(Note { side: Some(side), line: None, message: message.to_owned() });
    }
    Ok(diff)
}

/// A document's parts, and the line that each starts on.
fn items_of<'a>(
    document: &Document<'a>,
    other: &Document,
    side: Side,
    renamed: &FxHashSet<Spelling>,
    module: impl Fn(usize) -> Item<'a>,
) -> (Vec<u32>, Vec<Item<'a>>) {
    let drops_declarations = other.is_bare();
    let item = |part: &Part<'a>| match *part {
        Part::Line { number, text } if !renamed.is_empty() && mentioned_ids(text).any(|id| renamed.contains(&id)) => {
            Some((number, Item::Stale(side, text)))
        }
        Part::Declaration { .. } if drops_declarations => None,
        Part::Line { number, text } | Part::Declaration { number, text } => Some((number, Item::Line(text))),
        Part::Module(index) => Some((document.modules[index].header.line, module(index))),
    };
    document.parts.iter().filter_map(item).unzip()
}

/// Each module's counterpart: one with the same entry points, or else the next that has none either.
fn pair_modules(old: &[Module], new: &[Module]) -> (Vec<Option<usize>>, Vec<Option<usize>>) {
    let (mut in_new, mut in_old) = (vec![None; old.len()], vec![None; new.len()]);
    type Key = Vec<(Option<u32>, Vec<u8>)>;
    let keys: [fn(&Module) -> Key; 3] = [
        |module| module.entry_points().map(|(model, name)| (model, name.to_vec())).collect(),
        |module| module.entry_points().map(|(_, name)| (None, name.to_vec())).collect(),
        |_| Vec::new(),
    ];
    for key in &keys[if old.len().max(new.len()) > 1 { 0 } else { 2 }..] {
        let sorted_key = |module| {
            let mut key = key(module);
            key.sort_unstable();
            key
        };
        let mut free: FxHashMap<_, VecDeque<usize>> = FxHashMap::default();
        (0..new.len())
            .filter(|&b| in_old[b].is_none())
            .for_each(|b| free.entry(sorted_key(&new[b])).or_default().push_back(b));
        for (a, partner) in in_new.iter_mut().enumerate().filter(|(_, partner)| partner.is_none()) {
            *partner = free.get_mut(&sorted_key(&old[a])).and_then(VecDeque::pop_front);
            partner.inspect(|&b| in_old[b] = Some(a));
        }
    }
    (in_new, in_old)
}
