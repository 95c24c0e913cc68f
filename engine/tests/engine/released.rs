//! A program that uses every item of the released library, with its type. It must keep compiling, so lines here are
//! only ever added.

use serde::{Serialize, de::DeserializeOwned};
use spirv_review_engine::{
    Change, Edit, FileDiff, Grammar, GrammarError, Line, ModuleDiff, Note, Options, Reason, Section, Side, Verdict,
    compare, compare_as_text, meaning_hash, normalize,
};
use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;

type Compare = fn(Option<&[u8]>, Option<&[u8]>, &Options) -> FileDiff;
type Normalize = fn(&[u8], &Grammar) -> (String, Vec<Note>);

const _: [Compare; 2] = [compare, compare_as_text];
const _: Normalize = normalize;
const _: fn(&[u8], &Grammar) -> [u8; 32] = meaning_hash;
const _: fn() -> &'static Grammar = Grammar::builtin;
const _: fn(&Grammar, &[u8]) -> Result<Grammar, GrammarError> = Grammar::extended_with;
const _: fn(&Grammar) -> String = Grammar::engine_version;
const _: [Verdict; 6] = Verdict::ALL;
const _: fn(Verdict) -> &'static str = Verdict::name;
const _: fn(Verdict) -> bool = Verdict::is_same;
const _: fn(Reason) -> &'static str = Reason::description;
const _: fn(Verdict) -> FileDiff = FileDiff::empty;
const _: fn(&FileDiff, Change) -> usize = FileDiff::count;
const _: fn(&Line) -> bool = Line::is_changed;
const _: [Reason; 15] = {
    use Reason::*;
    [
        Code,
        Version,
        Modules,
        OrderingRule,
        Text,
        Undecodable,
        DebugInfo,
        Ids,
        Order,
        Header,
        Comments,
        Format,
        Encoding,
        LineEnds,
        Layout,
    ]
};

/// The enums that a program may match without a wildcard.
const _: fn(Verdict, Side, Change) = |verdict, side, change| {
    use Verdict::{Added, Changed, DebugOnly, Equivalent, Identical, Removed};
    let (Identical | Equivalent | DebugOnly | Changed | Added | Removed) = verdict;
    let (Side::Old | Side::New) = side;
    let (Change::Same | Change::Removed | Change::Added) = change;
};

const fn is_value<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + Unpin>() {}
const fn is_eq<T: Eq>() {}
const fn is_key<T: Copy + Ord>() {}
const fn is_hashed<T: Hash>() {}
const fn is_copied<T: Copy + Send + Sync>() {}
const fn has_default<T: Default>() {}
const fn is_shown<T: Display>() {}
const fn is_error<T: std::error::Error + Send + Sync>() {}

const _: () = {
    is_value::<(FileDiff, Verdict, Reason, Side, Note, ModuleDiff, Edit, Section, Change, Line)>();
    is_eq::<(Side, Note, ModuleDiff, Edit, Section, Change, Line)>();
    is_key::<(Verdict, Reason)>();
    is_hashed::<Verdict>();
    is_copied::<(Side, Change, Options, &Grammar)>();
    has_default::<(Section, Change, Line, Options)>();
    is_shown::<Note>();
    is_error::<GrammarError>();
};

/// Each field of a struct has this type.
macro_rules! fields {
    ($owner:ty { $($name:ident: $kind:ty),* $(,)? }) => {
        const _: fn(&$owner) = |value| { $(let _: &$kind = &value.$name;)* };
    };
}

fields!(Options {
    grammar: &Grammar, context: Option<usize>, raw_ids: bool, edits: bool, id_map: bool, ignore_set_binding: bool,
    ignore_location: bool,
});
fields!(FileDiff {
    verdict: Verdict, reasons: Vec<Reason>, notes: Vec<Note>, text_diff_lines: u64, interface: Vec<String>,
    opcodes: BTreeMap<String, i64>, modules: Vec<ModuleDiff>, sections: Vec<Section>, edits: Vec<Edit>,
});
fields!(Note { side: Option<Side>, line: Option<u32>, message: String });
fields!(ModuleDiff {
    old: Option<usize>, new: Option<usize>, removed: Vec<u32>, added: Vec<u32>, id_map: Option<BTreeMap<String, String>>,
});
fields!(Edit { pattern: String, variant: String, title: String, detail: String });
fields!(Section { is_module: bool, title: Option<String>, functions: Vec<String>, lines: Vec<Line> });
fields!(Line {
    change: Change, old: Option<u32>, new: Option<u32>, text: String, marks: Vec<(u32, u32)>, debug: bool,
    in_string: bool, after_gap: bool, function: Option<u32>, edit: Option<u32>, supporting: bool, source: Option<String>,
});

#[test]
fn a_program_written_against_the_first_release_finds_a_change() {
    let new = super::TOUR_ASSEMBLY.replacen("OpFAdd", "OpFSub", 1);
    let mut diff = super::diff_with(super::TOUR_ASSEMBLY, new, |options| options.context = None);
    let changed: Vec<&Line> = diff.lines().filter(|line| line.is_changed()).collect();
    assert_eq!(Vec::from_iter(changed.iter().map(|line| line.change)), [Change::Removed, Change::Added]);

    let section: &mut Section = diff.sections.iter_mut().find(|section| section.is_module).unwrap();
    let hunks: Vec<Range<usize>> = section.hunks(1, Line::is_changed);
    let function: Option<&str> = section.function_of(&section.lines[hunks[0].clone()]);
    assert!(function.is_some());
    section.keep_around(1, Line::is_changed);
    assert_eq!(section.lines.len(), 4);
}
