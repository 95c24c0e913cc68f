//! Cooperative matrices. Each invocation is taken to hold the whole matrix, and in a run the first one stores it for all.

use super::pointers::Pointer;
use super::{Hazard, Machine, Value};
use crate::domain::Scalar;
use crate::interface::Role;
use crate::module::{Instruction, Kind, Result, Stop, unmodelled};
use crate::terms::float::FloatOperation::{Add, Convert};
use crate::terms::{FALSE, Operation, TRUE, Term};
use spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands, Op};
use std::rc::Rc;

pub const DIVERGENT: &str = "only some invocations reach a cooperative instruction";

impl Machine<'_> {
    /// All that share a matrix must load, store and multiply it together, so each condition for that is a promise.
    pub(super) fn require_all_invocations(&mut self) {
        let (terms, path) = (&mut self.domain.terms, self.state.path);
        let may_vary = |term| match terms.node(term).map(|node| node.operation) {
            Some(Operation::Apply(symbol)) => {
                let is_uniform =
                    self.interface.object_named(symbol).is_some_and(|it| it.role == Role::Input && it.has_bytes);
                !is_uniform && !terms.is_size(symbol)
            }
            operation => matches!(operation, Some(Operation::ApplyAcross(_))),
        };
        if terms.cone([path], |_| false).into_iter().any(may_vary) {
            let symbol = terms.symbol("others get here");
            let round = Term::constant(self.open_loop.map_or(0, |index| index as u64 + 1), 32);
            let others_do = terms.build(Operation::ApplyAcross(symbol), 1, &[path, round]);
            // It is the one that stays away that is at fault, so a guard that always holds does no harm.
            let condition = terms.select(path, FALSE, others_do);
            self.record.hazards.push(Hazard { condition, cause: DIVERGENT, position: self.position });
        }
    }

    /// `OpCooperativeMatrixLoadKHR` or `OpCooperativeMatrixStoreKHR`. A line is a row or a column, as the layout says.
    pub(super) fn cooperative_access(&mut self, instruction: &Instruction) -> Result<Option<Value>> {
        let is_load = instruction.op == Some(Op::CooperativeMatrixLoadKHR);
        let of_type = if is_load { instruction.result_type } else { self.module.type_of(instruction.operand(1)?)? };
        let rest = instruction.operands_from(if is_load { 1 } else { 2 });
        let layout = rest.first().and_then(|&id| CooperativeMatrixLayout::from_u32(self.module.constant(id)?));
        let is_by_rows = layout == Some(CooperativeMatrixLayout::RowMajorKHR);
        let is_plain = (is_by_rows || layout == Some(CooperativeMatrixLayout::ColumnMajorKHR))
            && rest.len() >= 2
            && rest.get(2).is_none_or(|&mask| !super::access::is_ordering(mask));
        let (Some([rows, columns]), Value::Pointer(start), true) =
            (self.module.cooperative_size(of_type), self.value(instruction.operand(0)?)?, is_plain)
        else {
            return self.opaque(instruction);
        };
        if self.is_watched(&start, is_load) {
            return self.opaque(instruction);
        }
        let (line_count, length) = if is_by_rows { (rows, columns) } else { (columns, rows) };
        let position =
            |line: u32, index: u32| if is_by_rows { line * columns + index } else { index * columns + line } as usize;
        let positions =
            Vec::from_iter((0..line_count).flat_map(|line| (0..length).map(move |index| position(line, index))));
        let (width, unit) = (self.module.leaves(of_type)?[0].width, self.module.leaves(start.place.of_type)?);
        let unit_bits: u32 = unit.iter().map(|leaf| u32::from(leaf.width)).sum();
        if unit.is_empty()
            || unit.len() == 3
            || unit.iter().any(|it| it.width != unit[0].width || it.width < 8)
            || !(length * u32::from(width)).is_multiple_of(unit_bits)
        {
            return unmodelled("a cooperative matrix whose lines are not whole elements of its array");
        }
        let (stride, per_line) = (self.scalar(rest[1])?, length * u32::from(width) / unit_bits);
        let pointers = self.elements_of_lines(&start, stride, line_count, per_line)?;

        self.set_atomic(true);
        let result = if is_load {
            let loaded =
                pointers.iter().map(|pointer| self.load_in_bounds(pointer)).collect::<Result<Vec<_>>>()?.concat();
            let mut loaded = self.regrouped(&loaded, width);
            if self.is_lenient {
                // With any element out of bounds, the whole matrix may be anything.
                let is_inside = pointers.iter().fold(TRUE, |all, it| self.domain.terms.and(all, it.in_bounds));
                let is_outside = self.domain.terms.not(is_inside);
                loaded.iter_mut().for_each(|element| *element = self.arbitrary_if(is_outside, &[], *element));
            }
            let mut elements = Vec::from_iter(positions.into_iter().zip(loaded));
            elements.sort_by_key(|(position, _)| *position);
            Some(Value::Data(elements.into_iter().map(|(_, scalar)| scalar).collect()))
        } else {
            let (matrix, stride) = (self.data(instruction.operand(1)?)?, self.domain.terms.resize(stride.bits, 32));
            let do_overlap = self.domain.terms.less(stride, stride.like(per_line.into()));
            self.forbid(do_overlap, "a matrix's lines overlap");
            let scalars =
                self.regrouped(&Vec::from_iter(positions.into_iter().map(|position| matrix[position])), unit[0].width);
            let is_first = self.colleagues.as_ref().is_none_or(|invocation| invocation.index == 0);
            for (pointer, value) in pointers.iter().zip(scalars.chunks(unit.len())).filter(|_| is_first) {
                self.store(pointer, value)?;
            }
            None
        };
        self.set_atomic(false);
        Ok(result)
    }

    fn elements_of_lines(
        &mut self,
        start: &Pointer,
        stride: Scalar,
        lines: u32,
        per_line: u32,
    ) -> Result<Vec<Pointer>> {
        let Some((array, first)) = &start.array else { return unmodelled("a cooperative matrix outside an array") };
        self.steer_by(stride);
        let stride = self.domain.terms.resize(stride.bits, 32);
        let element = |(line, index): (u32, u32)| {
            let terms = &mut self.domain.terms;
            let skipped = terms.multiply(stride, stride.like(line.into()));
            let index =
                [skipped, first.like(index.into())].into_iter().fold(*first, |sum, addend| terms.add(sum, addend));
            self.element(Rc::clone(array), Scalar::exact(index))
        };
        (0..lines).flat_map(|line| (0..per_line).map(move |index| (line, index))).map(element).collect()
    }

    /// `None` if it saturates, or has a matrix that is not modelled.
    pub(super) fn multiply_and_add(&mut self, instruction: &Instruction) -> Result<Option<Vec<Scalar>>> {
        use CooperativeMatrixOperands as Flags;
        let flags = Flags::from_bits_retain(instruction.operands.get(3).copied().unwrap_or(0));
        let signs = [
            Flags::MATRIX_A_SIGNED_COMPONENTS_KHR,
            Flags::MATRIX_B_SIGNED_COMPONENTS_KHR,
            Flags::MATRIX_C_SIGNED_COMPONENTS_KHR,
        ];
        let (result, mut matrices) = (self.module.leaves(instruction.result_type)?[0], Vec::new());
        for (index, sign) in signs.into_iter().enumerate() {
            let (id, of_type) = (instruction.operand(index)?, self.module.type_of(instruction.operand(index)?)?);
            let size =
                self.module.cooperative_size(of_type).filter(|_| !flags.contains(Flags::SATURATING_ACCUMULATION_KHR));
            let is_float = self.module.leaves(of_type)?.first().is_some_and(|leaf| leaf.kind == Kind::Float);
            let Some([_, columns]) = size.filter(|_| is_float == (result.kind == Kind::Float)) else { return Ok(None) };
            let widen = |scalar: &Scalar, machine: &mut Self| match (is_float, flags.contains(sign)) {
                _ if scalar.bits.width == result.width => *scalar,
                (true, _) => machine.domain.float(Convert, result.width, &[*scalar]),
                (false, true) => machine.each(vec![[*scalar]], |terms, [a]| terms.resize_signed(a, result.width))[0],
                (false, false) => machine.each(vec![[*scalar]], |terms, [a]| terms.resize(a, result.width))[0],
            };
            matrices.push((Vec::from_iter(self.data(id)?.iter().map(|scalar| widen(scalar, self))), columns as usize));
        }
        let [(a, inner), (b, columns), (c, _)] = &matrices[..] else { return Err(Stop::Invalid) };
        if b.len() != inner * columns || c.len() != a.len() / inner * columns {
            return Err(Stop::Invalid);
        }
        self.spend((c.len() * inner / 4) as u64)?;
        let element = |(index, &start): (usize, &Scalar)| {
            let (row, column) = (
                &a[index / columns * inner..][..*inner],
                Vec::from_iter(b.iter().skip(index % columns).step_by(*columns).copied()),
            );
            if result.kind == Kind::Float {
                let product = self.dot(row, &column);
                return self.calculate(Add, [product, start]);
            }
            let bits: Term = row.iter().zip(&column).fold(start.bits, |sum, (a, b)| {
                let product = self.domain.terms.multiply(a.bits, b.bits);
                self.domain.terms.add(sum, product)
            });
            self.domain.derived(bits, &[row, &column, &[start]].concat())
        };
        Ok(Some(c.iter().enumerate().map(element).collect()))
    }
}
