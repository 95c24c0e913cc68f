//! What the pages say of a run's edits. It is worked out whenever a state or a piece of evidence changes, so that a
//! page only reads it.

use super::changes::InterfaceChange;
use super::selection::{Caution, EditKey, Facts, Suspicion, Target, count_differing};
use crate::common::report::behaviour::explains_differences;
use crate::wire::{ChangeId, DecisionId, Outcome, Outcomes, State};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// How many files or decisions a run's summary lists under one heading.
pub const LISTED: usize = 25;
/// A pattern is rare if it is in no more than this share of the files that need review.
const RARE_PERCENT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Level {
    Family,
    Pattern,
    Variant,
}

/// The edits of one family, pattern or variant.
#[derive(Serialize)]
pub struct Group<'a> {
    pub level: Level,
    pub id: &'a str,
    pub family: &'a str,
    pub pattern: &'a str,
    pub files: usize,
    pub edits: i64,
    pub counts: GroupCounts,
    pub examples: Vec<ChangeId>,
}

/// Numbers of files, unless they say otherwise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GroupCounts {
    /// The number of variants, and the commonest with a file that has it.
    pub variants: i64,
    pub commonest: (String, ChangeId),
    pub pending: i64,
    pub rejected: i64,
    pub approved: i64,
    /// Those that an approval of what is pending would cover, and those that would then have nothing left.
    pub approvable: i64,
    pub would_finish: i64,
    /// Those that an approval leaves out for their behaviour.
    pub exceptions: i64,
    pub behaviour: Outcomes,
    pub newly_invalid: u64,
    pub same_optimised: u64,
    pub changed_sources: u64,
    /// The newest decisions that its states rest on.
    pub decisions: Vec<DecisionId>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RunCounts {
    pub families: usize,
    /// The number of files with a pending edit, and of those that an approval of them all, or of the proved ones, would cover.
    pub undecided: i64,
    pub approvable: i64,
    pub pending_proved: i64,
    /// The files that are read before any rule: the pending ones that are suspect or exceptions.
    pub first_to_review: Vec<ChangeId>,
    /// The first exceptions, and how many there are.
    pub exceptions: Vec<ChangeId>,
    pub exception_count: usize,
    /// The first of the files with a rare pattern, and how many there are.
    pub odd_files: Vec<ChangeId>,
    pub odd_file_count: usize,
    /// The newest decisions that the states rest on.
    pub decisions: Vec<DecisionId>,
    pub new_files: i64,
    pub carried_files: i64,
    pub settled: Settled,
}

/// What no decision changes.
#[derive(Default, Serialize, Deserialize)]
pub struct Settled {
    pub interface: Vec<InterfaceChange>,
    /// The IDs of all its listed files, as the first and last of each stretch.
    pub listed: Vec<(i64, i64)>,
}

/// A change's edits in one group, and all the edits that it has.
struct Member<'a> {
    own: Vec<&'a Target>,
    all: &'a [Target],
}

impl Member<'_> {
    fn id(&self) -> ChangeId {
        self.all[0].change_id
    }

    fn facts(&self) -> Facts {
        self.all[0].facts
    }

    fn has(&self, state: State) -> bool {
        self.own.iter().any(|target| target.state == state)
    }

    fn edits(&self) -> impl Iterator<Item = &EditKey> {
        self.own.iter().filter_map(|target| target.edit.as_ref())
    }
}

/// The targets of one change come together.
fn changes(targets: &[Target]) -> impl Iterator<Item = &[Target]> {
    targets.chunk_by(|a, b| a.change_id == b.change_id)
}

fn members_by<'a, Key: Ord>(
    targets: &'a [Target],
    key: impl Fn(&'a EditKey) -> Option<Key>,
) -> BTreeMap<Key, Vec<Member<'a>>> {
    let mut groups: BTreeMap<Key, Vec<Member>> = BTreeMap::new();
    for all in changes(targets) {
        for (target, key) in all.iter().filter_map(|target| Some((target, key(target.edit.as_ref()?)?))) {
            let members = groups.entry(key).or_default();
            match members.last_mut().filter(|last| last.id() == target.change_id) {
                Some(member) => member.own.push(target),
                None => members.push(Member { own: vec![target], all }),
            }
        }
    }
    groups
}

/// The changes that behave differently, and have no rule in most of whose files that is so.
pub fn exceptions(targets: &[Target]) -> Vec<ChangeId> {
    let families = members_by(targets, |edit| Some(&edit.family));
    let explains = |members: &&Vec<Member>| {
        let (differing, answered) = count_differing(members.iter().map(Member::facts));
        explains_differences(differing, answered)
    };
    let explained: HashSet<ChangeId> = families.values().filter(explains).flatten().map(Member::id).collect();
    let differing = changes(targets).map(|all| &all[0]).filter(|first| first.facts.outcome == Some(Outcome::Differs));
    differing.map(|first| first.change_id).filter(|id| !explained.contains(id)).collect()
}

pub fn groups(targets: &[Target]) -> Vec<Group<'_>> {
    let of_level = |level| {
        let key = |edit| Some(id_at(level, edit));
        members_by(targets, key).into_iter().filter_map(move |(id, members)| group(level, id, &members))
    };
    [Level::Family, Level::Pattern, Level::Variant].into_iter().flat_map(of_level).collect()
}

/// Some variants, counted as if they were one family.
pub fn selection<'a>(targets: &'a [Target], variants: &[String]) -> Option<Group<'a>> {
    let members = members_by(targets, |edit| variants.contains(&edit.variant).then_some(())).remove(&())?;
    group(Level::Family, "", &members)
}

fn id_at(level: Level, edit: &EditKey) -> &str {
    match level {
        Level::Family => &edit.family,
        Level::Pattern => &edit.pattern,
        Level::Variant => &edit.variant,
    }
}

fn group<'a>(level: Level, id: &'a str, members: &[Member<'a>]) -> Option<Group<'a>> {
    let count = |counts: &dyn Fn(&Member) -> bool| members.iter().filter(|member| counts(member)).count() as i64;
    let caution = Caution::for_rule(members.iter().map(Member::facts));
    let is_approvable = |member: &Member| member.has(State::Pending) && !caution.leaves_out(member.facts());
    let would_finish = |member: &Member| {
        let open = |targets: &mut dyn Iterator<Item = &Target>| {
            targets.filter(|it| matches!(it.state, State::Pending | State::Rejected)).count()
        };
        is_approvable(member)
            && !member.has(State::Rejected)
            && open(&mut member.own.iter().copied()) == open(&mut member.all.iter())
    };
    // Each variant's number of files, and the first of them.
    let mut variants: BTreeMap<&str, (usize, ChangeId)> = BTreeMap::new();
    for member in members {
        member.edits().for_each(|edit| variants.entry(&edit.variant).or_insert((0, member.id())).0 += 1);
    }
    let (commonest, &(_, its_file)) = variants.iter().rev().max_by_key(|(_, (files, _))| files)?;
    let first: &'a EditKey = members[0].own[0].edit.as_ref()?;
    let counts = GroupCounts {
        variants: variants.len() as i64,
        commonest: ((*commonest).to_owned(), its_file),
        pending: count(&|member| member.has(State::Pending)),
        rejected: count(&|member| member.has(State::Rejected)),
        approved: count(&|member| member.own.iter().all(|target| target.state == State::Approved)),
        approvable: count(&is_approvable),
        would_finish: count(&would_finish),
        exceptions: count(&|member| caution.leaves_out(Facts { suspicion: None, ..member.facts() })),
        behaviour: members.iter().filter_map(|member| member.facts().outcome).collect(),
        newly_invalid: count(&|member| member.facts().suspicion == Some(Suspicion::NewlyInvalid)) as u64,
        same_optimised: count(&|member| member.facts().is_same_optimised) as u64,
        changed_sources: count(&|member| member.facts().has_changed_source) as u64,
        decisions: newest_decisions(members.iter().flat_map(|member| member.own.iter().copied())),
    };
    Some(Group {
        level,
        id,
        family: &first.family,
        pattern: if level == Level::Family { &first.family } else { &first.pattern },
        files: members.len(),
        edits: members.iter().flat_map(Member::edits).map(|edit| edit.count).sum(),
        examples: if level == Level::Family { examples(members, &variants) } else { Vec::new() },
        counts,
    })
}

fn newest_decisions<'a>(targets: impl Iterator<Item = &'a Target>) -> Vec<DecisionId> {
    BTreeSet::from_iter(targets.filter_map(|target| target.decision_id)).into_iter().rev().take(LISTED).collect()
}

/// Pending files come first, and among them exceptions, then those of which least is known. Each variant's first file comes
/// before any second, the commonest variant leading, so that stepping through them soon shows every kind.
fn examples(members: &[Member], variants: &BTreeMap<&str, (usize, ChangeId)>) -> Vec<ChangeId> {
    let mut turns: HashMap<(&str, bool), usize> = HashMap::new();
    let mut ranked = Vec::new();
    for member in members {
        let mut turn = usize::MAX;
        for edit in member.edits() {
            let next = turns.entry((&edit.variant, member.has(State::Pending))).or_default();
            (turn, *next) = (turn.min(*next), *next + 1);
        }
        let (facts, commonest) = (member.facts(), member.edits().map(|edit| variants[edit.variant.as_str()].0).max());
        let urgency =
            Reverse((member.has(State::Pending), member.has(State::Rejected), facts.is_exception, facts.outcome));
        ranked.push((urgency, facts.is_same_optimised, turn, Reverse(commonest), member.id()));
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., id)| id).collect()
}

/// All but what only the database can count.
pub fn of_run(targets: &[Target], groups: &[Group]) -> RunCounts {
    let undecided =
        || changes(targets).filter(|all| all.iter().any(|it| it.state == State::Pending)).map(|all| &all[0]);
    let approvable = || undecided().filter(|first| !Caution::FOR_RUN.leaves_out(first.facts));
    let reviewable = changes(targets).filter(|all| all[0].state != State::NoReview).count();
    let families = || groups.iter().filter(|group| group.level == Level::Family);
    let rare = Vec::from_iter(
        families().filter(|family| family.files == 1 || 100 * family.files <= RARE_PERCENT * reviewable),
    );
    let odd = BTreeSet::from_iter(
        rare.iter().filter(|_| rare.len() < families().count()).flat_map(|family| &family.examples),
    );
    let exceptions =
        || changes(targets).map(|all| &all[0]).filter(|first| first.facts.is_exception).map(|first| first.change_id);
    let suspects = undecided().filter(|first| first.facts.suspicion.is_some());
    let left_out = |first: &&Target| first.facts.is_exception && first.facts.suspicion.is_none();
    let is_rejected =
        |id: ChangeId| targets.iter().any(|target| target.change_id == id && target.state == State::Rejected);
    let first_to_review = suspects.chain(undecided().filter(left_out)).map(|first| first.change_id);
    RunCounts {
        families: families().count(),
        undecided: undecided().count() as i64,
        approvable: approvable().count() as i64,
        pending_proved: approvable().filter(|first| first.facts.is_wholly_proved).count() as i64,
        first_to_review: first_to_review.filter(|&id| !is_rejected(id)).take(LISTED).collect(),
        exceptions: exceptions().take(LISTED).collect(),
        exception_count: exceptions().count(),
        odd_files: odd.iter().take(LISTED).map(|&&id| id).collect(),
        odd_file_count: odd.len(),
        decisions: newest_decisions(targets.iter()),
        ..RunCounts::default()
    }
}

impl Settled {
    /// `ids` ascend.
    pub fn stretches(ids: &[ChangeId]) -> Vec<(i64, i64)> {
        ids.chunk_by(|a, b| a.0 + 1 == b.0).map(|stretch| (stretch[0].0, stretch[stretch.len() - 1].0)).collect()
    }

    /// How many listed files come before this one.
    pub fn before(&self, id: ChangeId) -> i64 {
        self.listed.iter().map(|&(first, last)| (id.0.min(last + 1) - first).max(0)).sum()
    }

    pub fn total(&self) -> i64 {
        self.before(ChangeId(i64::MAX))
    }

    /// The listed file with so many before it.
    pub fn nth(&self, place: i64) -> Option<ChangeId> {
        let mut left = Some(place).filter(|place| *place >= 0)?;
        self.listed.iter().find_map(|&(first, last)| {
            let found = (first + left <= last).then_some(ChangeId(first + left));
            left -= last + 1 - first;
            found
        })
    }
}
