//! The instructions on integers and Booleans.

use super::Machine;
use super::instructions::Operands;
use crate::domain::Scalar;
use crate::module::{Instruction, Kind, Leaf, Result, Stop};
use crate::terms::{FALSE, Operation, TRUE, Term, Terms};
use spirv::{Decoration, Op};

pub(super) const WRAPS: &str = "an integer wraps";

type Binary = fn(&mut Terms, Term, Term) -> Term;

impl Machine<'_> {
    /// `None` for any other instruction.
    pub(super) fn integer(
        &mut self,
        op: Op,
        instruction: &Instruction,
        operands: &Operands,
    ) -> Result<Option<Vec<Scalar>>> {
        let width = operands.width();
        Ok(Some(match op {
            Op::IAdd | Op::ISub | Op::IMul => {
                let meaning = binary(op).ok_or(Stop::Invalid)?;
                operands.alike()?.into_iter().map(|pair| self.wrapping(instruction, meaning, pair)).collect()
            }
            Op::SNegate => {
                let negate =
                    |[a]: [Scalar; 1]| self.wrapping(instruction, Terms::subtract, [Scalar::exact(a.bits.like(0)), a]);
                operands.alike()?.into_iter().map(negate).collect()
            }
            _ if let Some(meaning) = binary(op) => {
                let result = |pair: [Scalar; 2]| {
                    let bits = self.without_cancelling(op, meaning, pair);
                    self.domain.derived(bits, &pair)
                };
                operands.alike()?.into_iter().map(result).collect()
            }
            Op::Not | Op::LogicalNot => self.each(operands.alike()?, |terms, [a]| terms.not(a)),
            Op::UConvert => self.each(operands.alike()?, |terms, [a]| terms.resize(a, width)),
            Op::SConvert => self.each(operands.alike()?, |terms, [a]| terms.resize_signed(a, width)),
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod => {
                operands.alike()?.into_iter().map(|pair| self.division(op, pair)).collect()
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                operands.components()?.into_iter().map(|pair| self.shift(op, instruction, pair)).collect()
            }
            Op::Any | Op::All => {
                let all = operands
                    .values
                    .first()
                    .filter(|it| it.iter().all(|scalar| scalar.bits.width == 1))
                    .ok_or(Stop::Invalid)?;
                let (start, join): (Term, Binary) = if op == Op::Any { (FALSE, Terms::or) } else { (TRUE, Terms::and) };
                let bits = all.iter().fold(start, |so_far, next| join(&mut self.domain.terms, so_far, next.bits));
                vec![self.domain.derived(bits, all)]
            }
            Op::BitCount => self.each(operands.alike()?, |terms, [a]| sum_of_bits(terms, a, width, |_| 1)),
            Op::BitReverse => self.each(operands.alike()?, |terms, [a]| {
                sum_of_bits(terms, a, a.width, |place| 1 << (a.width - 1 - place))
            }),
            Op::BitFieldUExtract | Op::BitFieldSExtract => {
                let extract = |[base, offset, count]: [Scalar; 3]| self.bit_field(op, [base, base, offset, count]);
                operands.components()?.into_iter().map(extract).collect::<Result<_>>()?
            }
            Op::BitFieldInsert => {
                operands.components()?.into_iter().map(|it| self.bit_field(op, it)).collect::<Result<_>>()?
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                return self.with_high_half(op, operands);
            }
            Op::SDot | Op::UDot | Op::SUDot => vec![self.integer_dot(op, operands)?],
            _ => return Ok(None),
        }))
    }

    pub(super) fn each<const N: usize>(
        &mut self,
        components: Vec<[Scalar; N]>,
        meaning: impl Fn(&mut Terms, [Term; N]) -> Term,
    ) -> Vec<Scalar> {
        let result = |operands: [Scalar; N]| {
            let bits = meaning(&mut self.domain.terms, operands.map(|operand| operand.bits));
            self.domain.derived(bits, &operands)
        };
        components.into_iter().map(result).collect()
    }

    /// Each use of an undefined value may see other bits, so in a proof `u - u` is not 0.
    fn without_cancelling(&mut self, what: impl std::fmt::Debug, meaning: Binary, [a, b]: [Scalar; 2]) -> Term {
        let usual = meaning(&mut self.domain.terms, a.bits, b.bits);
        let both = if self.domain.is_run() { FALSE } else { self.domain.terms.and(a.undefined, b.undefined) };
        self.undefined_if(both, what, &[a, b], Scalar::exact(usual)).bits
    }

    /// A sum, difference or product, which a decoration may forbid to wrap.
    fn wrapping(&mut self, instruction: &Instruction, meaning: Binary, operands: [Scalar; 2]) -> Scalar {
        let [a, b] = operands.map(|operand| operand.bits);
        let bits = self.without_cancelling(instruction.op, meaning, operands);
        self.forbid_wrapping(instruction, [a, b], bits, |terms, widen| {
            let (a, b) = (widen(terms, a), widen(terms, b));
            meaning(terms, a, b)
        });
        if instruction.op == Some(Op::IMul) {
            self.domain.derived(bits, &operands)
        } else {
            self.domain.derived_freely(bits, &operands)
        }
    }

    /// `wide` works the result out again, from operands that it widens with the function that it is given.
    fn forbid_wrapping(
        &mut self,
        instruction: &Instruction,
        operands: [Term; 2],
        result: Term,
        wide: impl Fn(&mut Terms, &dyn Fn(&mut Terms, Term) -> Term) -> Term,
    ) {
        type Resize = fn(&mut Terms, Term, u8) -> Term;
        let kinds: [(Decoration, Resize); 2] =
            [(Decoration::NoSignedWrap, Terms::resize_signed), (Decoration::NoUnsignedWrap, Terms::resize)];
        for (decoration, resize) in kinds.into_iter().filter(|(it, _)| self.module.has(instruction.result, *it)) {
            let terms = &mut self.domain.terms;
            let exact = wide(terms, &|terms, term| resize(terms, term, 64));
            let widened = resize(terms, result, 64);
            let fits = match (result.width, self.domain.inputs.is_some()) {
                (64, true) => TRUE,
                // There is no wider type, so when it wraps is unknown.
                (64, false) => {
                    let symbol = terms.symbol(&format!("{decoration:?} {}", instruction.name()));
                    terms.apply(symbol, 1, &operands)
                }
                _ => terms.equal(exact, widened),
            };
            let wraps = self.domain.terms.not(fits);
            self.forbid(wraps, WRAPS);
        }
    }

    fn division(&mut self, op: Op, operands: [Scalar; 2]) -> Scalar {
        let (terms, [a, b]) = (&mut self.domain.terms, operands.map(|operand| operand.bits));
        let is_by_zero = terms.equal(b, b.like(0));
        let (bits, overflows) = match op {
            Op::UDiv => (terms.divide(a, b), FALSE),
            Op::UMod => (terms.remainder(a, b), FALSE),
            _ => {
                let ends = [terms.equal(a, a.like(1 << (a.width - 1))), terms.equal(b, b.like(u64::MAX))];
                (signed_division(terms, op, a, b), terms.and(ends[0], ends[1]))
            }
        };
        self.steer_by(Scalar { undefined: FALSE, ..operands[1] });
        self.lapse(is_by_zero, "the divisor is 0");
        self.lapse(overflows, "a division overflows");
        // Vulkan defines the remainder of negative numbers only with an optional feature.
        let signs =
            [a, b].map(
                |number| if matches!(op, Op::SRem | Op::SMod) { self.domain.terms.is_negative(number) } else { FALSE },
            );
        let (has_negative, usual) = (self.domain.terms.or(signs[0], signs[1]), self.domain.derived(bits, &operands));
        self.note_lapse(has_negative, "a remainder has a negative operand");
        if self.is_lenient {
            let fails = self.domain.terms.or(is_by_zero, overflows);
            return self.arbitrary_if(fails, &[a, b, Term::constant(op as u64, 32)], usual);
        }
        self.undefined_if(has_negative, op, &operands, usual)
    }

    fn shift(&mut self, op: Op, instruction: &Instruction, operands: [Scalar; 2]) -> Scalar {
        let (terms, [a, by]) = (&mut self.domain.terms, operands.map(|operand| operand.bits));
        let operation = match op {
            Op::ShiftLeftLogical => Operation::ShiftLeft,
            Op::ShiftRightLogical => Operation::ShiftRight,
            _ => Operation::ShiftRightSigned,
        };
        let (is_too_far, count) = (terms.less(by.like(u64::from(a.width) - 1), by), terms.resize(by, a.width));
        let count = terms.and(count, a.like(u64::from(a.width) - 1));
        let bits = terms.shift(operation, a, count);
        self.forbid_wrapping(instruction, [a, count], bits, |terms, widen| {
            let (a, count) = (widen(terms, a), terms.resize(count, 64));
            terms.shift(operation, a, count)
        });
        let result = self.domain.derived(bits, &operands);
        self.undefined_if(is_too_far, op, &operands, result)
    }

    /// `usual` where the condition does not hold.
    pub(super) fn undefined_if(
        &mut self,
        condition: Term,
        what: impl std::fmt::Debug,
        operands: &[Scalar],
        usual: Scalar,
    ) -> Scalar {
        if condition == FALSE {
            return usual;
        }
        let (operands, leaf) =
            (Vec::from_iter(operands.iter().map(|it| it.bits)), Leaf { kind: Kind::Unsigned, width: usual.bits.width });
        let undefined = self.undefined(&format!("undefined {what:?}"), &operands, leaf, usual.bits);
        self.domain.select(Scalar::exact(condition), Scalar { accuracy: usual.accuracy, ..undefined }, usual)
    }

    fn bit_field(&mut self, op: Op, operands: [Scalar; 4]) -> Result<Scalar> {
        let (terms, [base, inserted, offset, count]) = (&mut self.domain.terms, operands.map(|operand| operand.bits));
        let width = Some(base.width).filter(|&width| width == inserted.width).ok_or(Stop::Invalid)?;
        let [offset, count] = [offset, count].map(|number| terms.resize(number, 64));
        let (end, limit) = (terms.add(offset, count), offset.like(width.into()));
        let is_too_far = [offset, count, end].into_iter().fold(FALSE, |any, number| {
            let is_over = terms.less(limit, number);
            terms.or(any, is_over)
        });
        let [offset, count] = [offset, count].map(|number| terms.resize(number, width));
        let above = terms.shift(Operation::ShiftLeft, base.like(u64::MAX), count);
        let mask = terms.not(above);
        let bits = if op == Op::BitFieldInsert {
            let [field, value] = [mask, inserted].map(|bits| terms.shift(Operation::ShiftLeft, bits, offset));
            let changes = terms.xor(base, value);
            let changes = terms.and(changes, field);
            terms.xor(base, changes)
        } else {
            let lowered = terms.shift(Operation::ShiftRight, base, offset);
            let field = terms.and(lowered, mask);
            let largest = terms.shift(Operation::ShiftRight, mask, base.like(1));
            let is_negative = if op == Op::BitFieldSExtract { terms.less(largest, field) } else { FALSE };
            let extended = terms.or(field, above);
            terms.select(is_negative, extended, field)
        };
        let result = self.domain.derived(bits, &operands);
        Ok(self.undefined_if(is_too_far, op, &operands, result))
    }

    /// The result has all the low halves, and then all the carries or high halves.
    fn with_high_half(&mut self, op: Op, operands: &Operands) -> Result<Option<Vec<Scalar>>> {
        let (width, half) = (operands.width(), operands.result[..operands.result.len() / 2].into());
        let pairs = Operands { values: operands.values.clone(), leaves: Vec::new(), result: half }.alike::<2>()?;
        if width > 32 || pairs.iter().any(|pair| pair[0].bits.width != width) {
            return Ok(None);
        }
        let low: Binary = match op {
            Op::IAddCarry => Terms::add,
            Op::ISubBorrow => Terms::subtract,
            _ => Terms::multiply,
        };
        let high = |terms: &mut Terms, pair: [Term; 2]| {
            let [a, b] = pair.map(|it| {
                if op == Op::SMulExtended { terms.resize_signed(it, 2 * width) } else { terms.resize(it, 2 * width) }
            });
            let whole = low(terms, a, b);
            let high = terms.extract(whole, width, if op == Op::ISubBorrow { 1 } else { width });
            terms.resize(high, width)
        };
        Ok(Some([self.each(pairs.clone(), |terms, [a, b]| low(terms, a, b)), self.each(pairs, high)].concat()))
    }

    /// A scalar operand is four bytes.
    fn integer_dot(&mut self, op: Op, operands: &Operands) -> Result<Scalar> {
        let [a, b] = &operands.values[..] else { return Err(Stop::Invalid) };
        let [a, b] = [a, b].map(|value| if let [packed] = value[..] { self.split(packed, 8) } else { value.to_vec() });
        let (terms, width) = (&mut self.domain.terms, operands.width());
        let bits = a.iter().zip(&b).fold(Term::constant(0, width), |sum, (a, b)| {
            let a = if op == Op::UDot { terms.resize(a.bits, width) } else { terms.resize_signed(a.bits, width) };
            let b = if op == Op::SDot { terms.resize_signed(b.bits, width) } else { terms.resize(b.bits, width) };
            let product = terms.multiply(a, b);
            terms.add(sum, product)
        });
        Ok(self.domain.derived(bits, &[a, b].concat()))
    }
}

fn binary(op: Op) -> Option<Binary> {
    fn not(terms: &mut Terms, test: Binary, a: Term, b: Term) -> Term {
        let holds = test(terms, a, b);
        terms.not(holds)
    }
    Some(match op {
        Op::IAdd => Terms::add,
        Op::ISub => Terms::subtract,
        Op::IMul => Terms::multiply,
        Op::BitwiseAnd | Op::LogicalAnd => Terms::and,
        Op::BitwiseOr | Op::LogicalOr => Terms::or,
        Op::BitwiseXor | Op::LogicalNotEqual => Terms::xor,
        Op::IEqual | Op::LogicalEqual => Terms::equal,
        Op::INotEqual => |terms, a, b| not(terms, Terms::equal, a, b),
        Op::ULessThan => Terms::less,
        Op::SLessThan => Terms::less_signed,
        Op::UGreaterThan => |terms, a, b| terms.less(b, a),
        Op::SGreaterThan => |terms, a, b| terms.less_signed(b, a),
        Op::ULessThanEqual => |terms, a, b| not(terms, Terms::less, b, a),
        Op::SLessThanEqual => |terms, a, b| not(terms, Terms::less_signed, b, a),
        Op::UGreaterThanEqual => |terms, a, b| not(terms, Terms::less, a, b),
        Op::SGreaterThanEqual => |terms, a, b| not(terms, Terms::less_signed, a, b),
        _ => return None,
    })
}

pub(super) fn negated_if(terms: &mut Terms, condition: Term, value: Term) -> Term {
    let negated = terms.negate(value);
    terms.select(condition, negated, value)
}

fn signed_division(terms: &mut Terms, op: Op, a: Term, b: Term) -> Term {
    let signs = [a, b].map(|number| terms.is_negative(number));
    let sizes = [negated_if(terms, signs[0], a), negated_if(terms, signs[1], b)];
    let (size, are_unlike) = (terms.divide(sizes[0], sizes[1]), terms.xor(signs[0], signs[1]));
    let quotient = negated_if(terms, are_unlike, size);
    let whole = terms.multiply(quotient, b);
    let remainder = terms.subtract(a, whole);
    match op {
        Op::SDiv => quotient,
        Op::SRem => remainder,
        _ => {
            let (is_whole, moved) = (terms.equal(remainder, a.like(0)), terms.add(remainder, b));
            let needs_other_sign = terms.select(is_whole, FALSE, are_unlike);
            terms.select(needs_other_sign, moved, remainder)
        }
    }
}

/// The sum of a weight for each bit that is set.
fn sum_of_bits(terms: &mut Terms, a: Term, width: u8, weight: impl Fn(u8) -> u64) -> Term {
    (0..a.width).fold(Term::constant(0, width), |sum, place| {
        let is_set = terms.extract(a, place, 1);
        let addend = terms.select(is_set, sum.like(weight(place)), sum.like(0));
        terms.add(sum, addend)
    })
}
