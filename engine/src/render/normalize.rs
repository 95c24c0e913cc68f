//! Canonical assembly: the same text for every renumbering and meaningless reordering of a module.
//!
//! Things are listed in the order that the entry points first need them, so that a small change to a module stays a
//! small change to its text. The canonical form settles whatever that leaves open.

use super::{Names, Printer};
use crate::canonical::CanonicalForm;
use crate::grammar::{Grammar, op};
use crate::module::{Class, Id, Module, Position, Spelling, spell_version};
use crate::program::{Function, Program, Section};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::Write;

/// With `may_reorder` off, only the IDs are canonical.
pub(crate) fn module(module: &Module, grammar: &Grammar, may_reorder: bool) -> String {
    let program = Program::new(module);
    let form = CanonicalForm::new(&program);
    // An order that breaks a rule is part of the module's meaning.
    let is_broken = (0..program.len()).any(|position| program.setting(position).broken.any());
    let order =
        if is_broken || !may_reorder { (0..program.len()).collect() } else { Orderer::new(&program, &form).order() };

    let mut is_fixed = crate::module::PerId(module.ids().map(|id| module.definition(id).is_none()).collect());
    module
        .operands
        .iter()
        .filter(|operand| operand.class == Class::Pinned)
        .for_each(|operand| is_fixed[Id(operand.value)] = true);
    module.mentioned.iter().for_each(|&id| is_fixed[id] = true);
    let unknown_words = module
        .operands
        .iter()
        .filter(|operand| operand.class == Class::Unknown)
        .map(|operand| Spelling::Number(operand.value));
    let reserved: FxHashSet<Spelling> =
        module.ids().filter(|&id| is_fixed[id]).map(|id| module.spelling(id)).chain(unknown_words).collect();
    let unnumbered = vec![0; module.ids.len()];
    let named = Names::canonical(module, grammar, &order, &unnumbered, |id| is_fixed[id]);
    let (mut free, mut numbers) =
        ((1..).filter(|&number| !reserved.contains(&Spelling::Number(number))), unnumbered.clone());
    // Names are given twice: to learn which IDs need a number, and because some names hold such a number.
    for id in order.iter().filter_map(|&position| module.result(position)).filter(|&id| !named.has_name(id)) {
        numbers[id.0 as usize] = free.next().unwrap_or(0);
    }
    let names = Names::canonical(module, grammar, &order, &numbers, |id| is_fixed[id]);
    let printer = Printer::new(module, grammar, &names).for_spirv_as();

    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &position)| places[position as usize] = place);
    let mut text = String::from("; SPIR-V\n");
    module.header.version.inspect(|&version| text += &format!("; Version: {}\n", spell_version(version)));
    text += "; Schema: 0\n";
    for &position in &order {
        let mut line = printer.instruction(position);
        if let Some((start, group)) = module.unordered_operands(position) {
            let length = module.operands(position).len();
            let mut starts: Vec<usize> = (start..length).step_by(group).collect();
            let place = |index| {
                module
                    .id_operand(position, index)
                    .map(|id| (module.definition(id).map(|p| places[p as usize]), printer.id(id)))
            };
            let member = |index| module.word_operand(position, index + group - 1);
            starts.sort_by_cached_key(|&index| (place(index + group - 1), place(index), member(index)));
            line.truncate(line.len() - printer.operands(position, start..length).len());
            line += &starts
                .iter()
                .map(|&index| printer.operands(position, index..index + group))
                .collect::<Vec<_>>()
                .join(" ");
        }
        let result_width =
            if module.result(position).is_some() { line.find(" = ").map_or(0, |end| end + 3) } else { 0 };
        let _ = writeln!(text, "{:1$}{line}", "", 15usize.saturating_sub(result_width));
    }
    text
}

struct Orderer<'a> {
    program: &'a Program<'a>,
    form: &'a CanonicalForm,
    /// When each instruction was first needed, after all that it needs itself.
    times: Vec<Option<u32>>,
    clock: u32,
    /// The pointer types that `OpTypeForwardPointer` announces.
    announced: FxHashSet<Position>,
}

impl<'a> Orderer<'a> {
    fn new(program: &'a Program<'a>, form: &'a CanonicalForm) -> Orderer<'a> {
        let announcements =
            program.globals.iter().filter(|&&position| program.opcode(position) == op::TYPE_FORWARD_POINTER);
        let announced =
            announcements.filter_map(|&position| program.definition(program.id_operand(position, 0)?)).collect();
        Orderer { program, form, times: vec![None; program.instructions.len()], clock: 0, announced }
    }

    fn order(mut self) -> Vec<Position> {
        let program = self.program;
        let mut bodies = self.function_bodies();
        let mut rest = self.form.order.clone();
        rest.retain(|&position| program.setting(position).function.is_none());
        rest.iter().for_each(|&position| self.need(position));

        let mut globals = program.globals.clone();
        // `OpLine`, continuations and unknown instructions tie declarations to their place.
        let is_loose = |&position: &Position| {
            let place = program.setting(position);
            place.anchor.is_none() && !op::is_line(program.opcode(position)) && program.section(position).is_some()
                || program.opcode(position) == op::SOURCE_CONTINUED
        };
        let mut lines_before: FxHashMap<Position, Position> = FxHashMap::default();
        for function in &program.functions {
            let line = function
                .range
                .start
                .checked_sub(1)
                .filter(|&line| op::is_line(program.opcode(line)) && program.setting(line).function.is_none());
            lines_before.extend(line.map(|line| (function.range.start, line)));
        }
        let heads: FxHashSet<Position> = lines_before.values().copied().collect();
        globals.retain(|position| !heads.contains(position));
        let first_tied = globals.iter().position(|position| !is_loose(position)).unwrap_or(globals.len());
        let is_tail_continued = globals.get(first_tied).is_some_and(|&position| program.is_continuation(position));
        let tied = globals.split_off(first_tied.saturating_sub(usize::from(is_tail_continued)));
        let inherits_line =
            |body: &Vec<Position>| program.setting(body[0]).anchor != lines_before.get(&body[0]).copied();
        globals.sort_by_cached_key(|&position| self.global_key(position));
        globals.extend(tied);

        bodies.sort_by_key(|body| (program.section(body[0]), !inherits_line(body)));
        globals.extend(bodies.iter().flat_map(|body| lines_before.get(&body[0]).into_iter().chain(body)));
        globals
    }

    /// Each function's instructions, from the entry points through their calls.
    fn function_bodies(&mut self) -> Vec<Vec<Position>> {
        let program = self.program;
        let function_of =
            |id: Id| program.setting(program.definition(id).filter(|&p| program.opcode(p) == op::FUNCTION)?).function;
        let mut entries: Vec<Position> =
            program.globals.iter().copied().filter(|&p| program.opcode(p) == op::ENTRY_POINT).collect();
        entries.sort_by_key(|&position| (program.string_operand(position, 2), self.form.ranks[position as usize]));
        let roots = entries.iter().filter_map(|&position| function_of(program.id_operand(position, 1)?));
        let others = self
            .form
            .order
            .iter()
            .filter(|&&p| program.opcode(p) == op::FUNCTION)
            .filter_map(|&p| program.setting(p).function);
        let mut stack: Vec<u32> = roots.chain(others).rev().collect();
        let (mut bodies, mut is_listed) = (Vec::new(), vec![false; program.functions.len()]);
        while let Some(index) = stack.pop() {
            if !std::mem::replace(&mut is_listed[index as usize], true) {
                let body = self.body(&program.functions[index as usize]);
                body.iter().for_each(|&position| self.need(position));
                let callees: Vec<u32> =
                    body.iter().flat_map(|&position| program.uses(position)).filter_map(function_of).collect();
                stack.extend(callees.into_iter().rev());
                bodies.push(body);
            }
        }
        bodies
    }

    fn body(&self, function: &Function) -> Vec<Position> {
        let program = self.program;
        let rank = |position: Position| self.form.ranks[position as usize];
        let mut order = program.structured_order(function, |block| rank(block.start).into());
        let has_tied_label = function.blocks.iter().skip(1).any(|block| program.setting(block.start).anchor.is_some());
        if has_tied_label || !program.has_forward_paths(function, &order) {
            order.sort_unstable();
        }
        let mut body = function.sequence(&order);
        let mut first_uses: FxHashMap<Id, usize> = FxHashMap::default();
        let fixed = body.iter().filter(|&&position| !program.setting(position).floats);
        for (index, id) in fixed.flat_map(|&position| program.uses(position)).enumerate() {
            first_uses.entry(id).or_insert(index);
        }
        let is_free = |position: Position| program.setting(position).floats;
        let is_initialiser = |position: Position| {
            program.uses(position).any(|id| program.owner(id).is_some()) && program.opcode(position) != op::PHI
        };
        // Variables and phis are sorted within the places that they hold under each `OpLine`.
        for stretch in
            body.chunk_by_mut(|_, &next| !op::is_line(program.opcode(next)) && program.opcode(next) != op::LABEL)
        {
            let mut floating: Vec<Position> = stretch.iter().copied().filter(|&position| is_free(position)).collect();
            if !floating.iter().any(|&position| is_initialiser(position)) {
                floating.sort_by_key(|&p| {
                    (program.result(p).and_then(|id| first_uses.get(&id)).copied().unwrap_or(usize::MAX), rank(p))
                });
            }
            let others: Vec<Position> = stretch[1..].iter().copied().filter(|&position| !is_free(position)).collect();
            let first = Some(stretch[0]).filter(|&position| !is_free(position));
            stretch
                .iter_mut()
                .zip(first.into_iter().chain(floating).chain(others))
                .for_each(|(place, position)| *place = position);
        }
        body
    }

    /// Gives a time to an instruction, after the globals that it is built from.
    fn need(&mut self, root: Position) {
        let program = self.program;
        let mut stack = vec![(root, false)];
        while let Some((position, is_ready)) = stack.pop() {
            let time = &mut self.times[position as usize];
            if is_ready {
                self.clock += 1;
                *time = Some(self.clock);
            } else if time.is_none() {
                *time = Some(0);
                stack.push((position, true));
                let ordered = program.unordered_operands(position).map_or(usize::MAX, |(start, _)| start);
                let ids = program.operands(position).iter().take(ordered).rev().filter_map(|operand| operand.id());
                let globals = ids
                    .filter_map(|id| program.definition(id))
                    .filter(|&used| program.setting(used).function.is_none());
                // A structure may hold a pointer that is only announced so far, and that pointer must wait for it.
                let is_type =
                    matches!(program.opcode(position), op::TYPE_STRUCT | op::TYPE_ARRAY | op::TYPE_RUNTIME_ARRAY);
                let is_announced = |used: Position| is_type && self.announced.contains(&used);
                stack.extend(globals.filter(|&used| !is_announced(used)).map(|used| (used, false)));
            }
        }
    }

    fn global_key(&self, position: Position) -> impl Ord + use<'a> {
        let program = self.program;
        let opcode = program.opcode(position);
        let time = |position: Position| self.times[position as usize].unwrap_or(0);
        let target = program.id_operand(position, 0).and_then(|id| program.definition(id));
        let (stage, when) = match opcode {
            op::TYPE_FORWARD_POINTER | op::CAPABILITY | op::EXTENSION => (0, 0),
            _ if !program.setting(position).floats => (2, position),
            op::SOURCE_EXTENSION | op::GROUP_DECORATE | op::GROUP_MEMBER_DECORATE => (3, 0),
            op::DECORATION_GROUP => (2, time(position)),
            op::ENTRY_POINT => {
                (1, program.id_operand(position, 1).and_then(|id| program.definition(id)).map_or(0, time))
            }
            _ if op::is_annotation(opcode) => (1, target.map_or(0, time)),
            _ => (1, time(position)),
        };
        let literals = program.operands(position).iter().filter(|operand| operand.id().is_none());
        let literals: Vec<(Option<u32>, &[u8])> =
            literals.map(|&o| (o.word(), if o.word().is_some() { &[][..] } else { program.text(o) })).collect();
        let section: Option<Section> = program.section(position);
        (section, stage, when, opcode, literals, self.form.ranks[position as usize])
    }
}
