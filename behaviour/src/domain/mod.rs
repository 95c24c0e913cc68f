//! The scalars that instructions compute with. In a proof their bits are terms over all inputs. In a run the inputs are
//! given, so every term is a constant, and the same code is an interpreter.

pub mod inputs;
pub mod memory;

use crate::module::Leaf;
use crate::terms::float::{self, Accuracy, FloatOperation};
use crate::terms::{FALSE, Symbol, TRUE, Term, Terms};
use inputs::Inputs;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    /// For an undefined value, they are one choice that a device may make.
    pub bits: Term,
    /// In a proof, when it surely may be anything. In a run, whether it may depend on an undefined value. Each errs on the
    /// side that claims less.
    pub undefined: Term,
    pub accuracy: Accuracy,
}

impl Scalar {
    pub fn exact(bits: Term) -> Scalar {
        Scalar { bits, undefined: FALSE, accuracy: Accuracy::Exact }
    }
}

#[derive(Default)]
pub struct Domain {
    pub terms: Terms,
    /// `None` in a proof.
    pub inputs: Option<Inputs>,
}

impl Domain {
    pub fn is_run(&self) -> bool {
        self.inputs.is_some()
    }

    /// A result of integer or Boolean operands.
    pub fn derived(&self, bits: Term, operands: &[Scalar]) -> Scalar {
        if !self.is_run() {
            return Scalar::exact(bits);
        }
        let is_sure = operands.iter().all(|operand| operand.accuracy.fixes(operand.bits));
        let undefined = Term::boolean(operands.iter().any(|operand| operand.undefined == TRUE));
        Scalar { bits, undefined, accuracy: if is_sure { Accuracy::Exact } else { Accuracy::Unknown } }
    }

    /// The same for a result that any one operand can make anything, as in a sum.
    pub fn derived_freely(&mut self, bits: Term, operands: &[Scalar]) -> Scalar {
        let undefined = operands.iter().fold(FALSE, |any, operand| self.terms.or(any, operand.undefined));
        Scalar { undefined, ..self.derived(bits, operands) }
    }

    pub fn select(&mut self, condition: Scalar, yes: Scalar, no: Scalar) -> Scalar {
        if let Some(truth) = condition.bits.value() {
            let (chosen, by) = (if truth == 1 { yes } else { no }, self.derived(FALSE, &[condition]));
            let accuracy =
                if by.accuracy == Accuracy::Exact || yes == no { chosen.accuracy } else { Accuracy::Unknown };
            return Scalar { undefined: self.terms.or(chosen.undefined, by.undefined), accuracy, ..chosen };
        }
        let no_bits = self.terms.resize(no.bits, yes.bits.width);
        let undefined = self.terms.select(condition.bits, yes.undefined, no.undefined);
        Scalar { undefined, ..Scalar::exact(self.terms.select(condition.bits, yes.bits, no_bits)) }
    }

    /// A simpler scalar that is the same wherever `path` holds.
    pub fn given(&mut self, path: Term, scalar: Scalar) -> Scalar {
        Scalar {
            bits: self.terms.given(path, scalar.bits),
            undefined: self.terms.given(path, scalar.undefined),
            ..scalar
        }
    }

    pub fn float(&mut self, operation: FloatOperation, width: u8, operands: &[Scalar]) -> Scalar {
        if !self.is_run() {
            let bits = self.terms.float(operation, width, &Vec::from_iter(operands.iter().map(|operand| operand.bits)));
            let is_free = matches!(operation, FloatOperation::Add | FloatOperation::Subtract | FloatOperation::Negate);
            return if is_free { self.derived_freely(bits, operands) } else { Scalar::exact(bits) };
        }
        let (bits, accuracy) =
            float::evaluate(operation, width, &Vec::from_iter(operands.iter().map(|it| (it.bits, it.accuracy))));
        let result = Scalar { accuracy, ..self.derived(bits, operands) };
        match operands {
            [operand]
                if operand.accuracy.error() == 0.0
                    && matches!(operation, FloatOperation::ToSigned | FloatOperation::ToUnsigned) =>
            {
                let value = float::decode(operand.bits.value().unwrap_or(0), operand.bits.width);
                let is_lost = value.is_finite() && float::is_out_of_range(operation, width, value);
                if is_lost { Scalar { undefined: TRUE, accuracy: Accuracy::Exact, ..result } } else { result }
            }
            _ => result,
        }
    }

    /// A value that the specification leaves undefined. `usual` is what hardware tends to give.
    pub fn undefined(&mut self, symbol: Symbol, operands: &[Term], leaf: Leaf, usual: Term) -> Scalar {
        let bits = match &self.inputs {
            Some(inputs) if !inputs.has_noise => usual,
            _ => self.unknown(symbol, operands, leaf).bits,
        };
        Scalar { undefined: TRUE, ..Scalar::exact(bits) }
    }

    /// In a proof, the number of bytes in a buffer.
    pub fn size_of(&mut self, buffer: Symbol, descriptor: Term) -> Term {
        let symbol = self.terms.symbol(&format!("the size of {}", self.terms.name(buffer)));
        self.terms.apply(symbol, 32, &[descriptor])
    }

    /// The result of a function that is not modelled. A run makes one up, which is the same for the same operands.
    pub fn unknown(&mut self, symbol: Symbol, operands: &[Term], leaf: Leaf) -> Scalar {
        Scalar::exact(match &self.inputs {
            Some(inputs) => inputs.made_up(self.terms.hash_of_name(symbol), operands, leaf),
            None => self.terms.apply(symbol, leaf.width, operands),
        })
    }
}
