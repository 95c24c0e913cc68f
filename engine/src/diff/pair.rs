//! Compares one pair of modules, and adds the result to their file's diff.

use super::{Options, interface, lines};
use crate::check::{self, Unconfirmed};
use crate::grammar::op;
use crate::matching;
use crate::model::{Both, FileDiff, ModuleDiff, Note, Reason, Side};
use crate::module::{Format, Id, Module, Position, Spelling};
use crate::program::Program;
use crate::render::{self, Names, Pair, Printer, Shown};
use crate::rules::{self, Owners};
use crate::script::{NewId, OldId, Row, Script};
use rustc_hash::FxHashMap;

/// How many broken ordering rules are noted for one module. The diff shows them all.
const RULE_NOTE_LIMIT: usize = 5;

pub(super) fn title(module: &Module) -> String {
    let names: Vec<_> = module.entry_points().map(|(_, name)| render::escape_invalid(name)).collect();
    if names.is_empty() { "without an entry point".to_owned() } else { names.join(", ") }
}

pub(super) fn compare(
    modules: (Option<&Module>, Option<&Module>),
    positions: (Option<usize>, Option<usize>),
    title: Option<String>,
    options: &Options,
    diff: &mut FileDiff,
) -> Result<(), Unconfirmed> {
    if let (Some(old), Some(new)) = modules
        && new.is_copy_of(old)
    {
        diff.modules.push(diff_of_copy(new, positions, options));
        diff.reasons.extend(differences_of_origin(old, new));
        return Ok(());
    }
    let missing = Module::empty(Format::Assembly);
    let (old, new) = (Program::new(modules.0.unwrap_or(&missing)), Program::new(modules.1.unwrap_or(&missing)));
    let script = matching::match_modules(&old, &new, options.distrust());
    check::confirm(&old, &new, &script)?;
    diff.modules.push(module_diff(&old, &new, &script, positions, options));

    let same_version = old.header.version == new.header.version;
    diff.reasons.extend((!same_version && positions.0.and(positions.1).is_some()).then_some(Reason::Version));
    if same_version && script.changed_rows().next().is_none() {
        diff.reasons.extend(differences_of_form(&old, &new, &script));
        return Ok(());
    }
    let new_names = Names::of(&new, options.grammar, options.raw_ids);
    let old_names = Names::shared_with(&new_names, &old, &script.map, options.grammar, options.raw_ids);
    let show = |program, names| Shown::new(program, Printer::new(program, options.grammar, names));
    let pair = Pair { old: show(&old, &old_names), new: show(&new, &new_names), script: &script };
    classify(&pair, diff);
    if positions.0.and(positions.1).is_some() {
        let prefix = title.as_ref().map(|title| format!("{title}: ")).unwrap_or_default();
        diff.interface.extend(interface::changes(&pair).into_iter().map(|change| format!("{prefix}{change}")));
    } else if let Some(title) = &title {
        diff.interface.push(format!("Module {title} {}", if positions.0.is_none() { "added" } else { "removed" }));
    }
    if !options.wants_lines() && lines::count_without_rendering(&pair, &mut diff.size) {
        return Ok(());
    }
    let owners = match positions {
        _ if !options.edits => Owners::default(),
        (None, _) => rules::add_whole_module(&pair, Side::New, diff),
        (_, None) => rules::add_whole_module(&pair, Side::Old, diff),
        _ => rules::add_module_edits(&pair, diff),
    };
    for (site, owner) in &owners.instructions {
        let measures = &mut diff.edits[owner.edit as usize].measures;
        let measure = if site.side == Side::Old { &mut measures.old } else { &mut measures.new };
        measure.count(pair[site.side].program, site.position);
    }
    diff.sections.push(lines::section(&pair, title, options, &owners));
    Ok(())
}

/// The spellings that the text around a pair of modules may refer to, and that now stand for something else.
pub(super) fn renamed_mentions<'a>(old: &Module<'a>, new: &Module<'a>, options: &Options) -> Vec<Spelling<'a>> {
    if old.mentioned.is_empty() && new.mentioned.is_empty() {
        return Vec::new();
    }
    let map = matching::match_modules(&Program::new(old), &Program::new(new), options.distrust()).map;
    let modules = Both { old, new };
    let renamed = |side: Side| {
        let (own, other, map) = (modules[side], modules[side.other()], &map);
        let is_renamed =
            move |&&id: &&Id| map.counterpart(side, id).map(|id| other.spelling(id)) != Some(own.spelling(id));
        own.mentioned.iter().filter(is_renamed).map(|&id| own.spelling(id))
    };
    Side::BOTH.into_iter().flat_map(renamed).collect()
}

fn module_diff(
    old: &Module,
    new: &Module,
    script: &Script,
    positions: (Option<usize>, Option<usize>),
    options: &Options,
) -> ModuleDiff {
    let sorted = |position: fn(Row) -> Option<Position>| {
        let mut positions: Vec<Position> = script.changed_rows().filter_map(position).collect();
        positions.sort_unstable();
        positions
    };
    let spell = |(OldId(a), NewId(b))| (old.spelling(a).to_string(), new.spelling(b).to_string());
    ModuleDiff {
        old: positions.0,
        new: positions.1,
        removed: sorted(Row::old_position),
        added: sorted(Row::new_position),
        id_map: options.id_map.then(|| script.map.pairs().map(spell).collect()),
    }
}

fn diff_of_copy(module: &Module, (old, new): (Option<usize>, Option<usize>), options: &Options) -> ModuleDiff {
    let onto_itself = |spelling: Spelling| (spelling.to_string(), spelling.to_string());
    let id_map = options.id_map.then(|| module.ids().map(|id| onto_itself(module.spelling(id))).collect());
    ModuleDiff { old, new, id_map, ..ModuleDiff::default() }
}

/// Why two modules of equal meaning are not the same text.
fn differences_of_form(old: &Module, new: &Module, script: &Script) -> impl Iterator<Item = Reason> {
    let is_reordered = |row: &Row| match *row {
        Row::Kept(a, b) if a == b && old.unordered_operands(a).is_some() => {
            !old.uses(a).map(|id| script.map.to_new(OldId(id))).eq(new.uses(b).map(|id| Some(NewId(id))))
        }
        _ => row.old_position() != row.new_position(),
    };
    let differences = [
        (script.map.pairs().any(|(OldId(a), NewId(b))| old.spelling(a) != new.spelling(b)), Reason::Ids),
        (script.rows.iter().any(is_reordered), Reason::Order),
    ];
    let of_script = differences.into_iter().filter_map(|(differs, reason)| differs.then_some(reason));
    of_script.chain(differences_of_origin(old, new))
}

/// Those differences of form that no instruction has a part in.
fn differences_of_origin(old: &Module, new: &Module) -> impl Iterator<Item = Reason> {
    let differences = [
        (old.format == new.format && old.header.provenance != new.header.provenance, Reason::Header),
        (old.header.comments != new.header.comments, Reason::Comments),
        (old.format != new.format, Reason::Format),
    ];
    differences.into_iter().filter_map(|(differs, reason)| differs.then_some(reason))
}

/// Records what kinds of instruction changed, how many of each opcode, and which broke an ordering rule.
fn classify(pair: &Pair, diff: &mut FileDiff) {
    let mut by_opcode: FxHashMap<u32, (Row, i64)> = FxHashMap::default();
    let mut rule_notes = 0;
    for row in pair.script.changed_rows() {
        let (shown, position) = pair.locate(row);
        let side = if matches!(row, Row::Removed(_)) { Side::Old } else { Side::New };
        let broken = shown.program.setting(position).broken;
        let reason = match shown.is_debug[position as usize] {
            true => Reason::DebugInfo,
            false if broken.any() => Reason::OrderingRule,
            false => Reason::Code,
        };
        if !diff.reasons.contains(&reason) {
            diff.reasons.push(reason);
        }
        let step = if side == Side::Old { -1 } else { 1 };
        match shown.program.opcode(position) {
            op::UNKNOWN => count_opcode(pair, row, step, diff),
            opcode => by_opcode.entry(opcode).or_insert((row, 0)).1 += step,
        }
        if !broken.any() {
            continue;
        }
        for rule in broken.descriptions().take(RULE_NOTE_LIMIT.saturating_sub(rule_notes)) {
            let message = format!("Op{} {rule}", shown.printer.opcode_name(position));
            diff.notes.push(Note { side: Some(side), line: Some(shown.program.at(position).line), message });
            rule_notes += 1;
        }
    }
    for (row, change) in by_opcode.into_values().filter(|&(_, change)| change != 0) {
        count_opcode(pair, row, change, diff);
    }
}

fn count_opcode(pair: &Pair, row: Row, change: i64, diff: &mut FileDiff) {
    let (shown, position) = pair.locate(row);
    *diff.opcodes.entry(["Op", &shown.printer.opcode_name(position)].concat()).or_default() += change;
}
