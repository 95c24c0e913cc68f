//! Undefined behaviour that devices let pass with some value: a division by 0, or a read out of bounds. Shaders rely on
//! that, and deal with the case afterwards. So a proof is made twice, and the second, lenient one does not rule these out.

use super::Machine;
use crate::domain::Scalar;
use crate::proof::Witnesses;
use crate::terms::{FALSE, Term};

impl Machine<'_> {
    /// Like [`Machine::forbid`], for what only leaves a result without a value.
    pub(super) fn lapse(&mut self, condition: Term, cause: &'static str) {
        self.note_lapse(condition, cause);
        if !self.is_lenient {
            self.forbid(condition, cause);
        }
    }

    pub(super) fn note_lapse(&mut self, condition: Term, cause: &'static str) {
        if self.domain.terms.and(self.state.path, condition) != FALSE {
            self.record.lapses.insert(cause);
        }
    }

    /// In a lenient proof, a result that may be anything where `condition` holds. `operands` tell it from other results.
    pub(super) fn arbitrary_if(&mut self, condition: Term, operands: &[Term], usual: Scalar) -> Scalar {
        let (terms, path) = (&mut self.domain.terms, self.state.path);
        if !self.is_lenient || terms.and(path, condition) == FALSE {
            return usual;
        }
        let symbol = terms.symbol("an arbitrary value");
        let any = terms.apply(symbol, usual.bits.width, &[&[usual.bits], operands].concat());
        let unknown = terms.select(condition, any, usual.bits);
        let choose = |witnesses: &mut Witnesses| witnesses.choose(terms, path, condition, usual.bits, unknown);
        Scalar { bits: self.witnesses.as_mut().and_then(choose).unwrap_or(unknown), ..usual }
    }
}
