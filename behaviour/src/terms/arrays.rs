//! Memory that is written at addresses which are not constant. An array is an unknown one, a store into an array, or a
//! selection of two. A read is expanded at once, so the solver meets no arrays.

use super::{ARRAY, FALSE, Operation, TRUE, Term, Terms};

impl Terms {
    pub fn store(&mut self, array: Term, address: Term, value: Term) -> Term {
        let below =
            self.operands_of::<3>(array, Operation::Store).filter(|it| it[1] == address).map_or(array, |it| it[0]);
        self.intern(Operation::Store, ARRAY, &[below, address, value])
    }

    /// The value at an address, and whether a store has put it there.
    pub fn read(&mut self, array: Term, address: Term, width: u8) -> [Term; 2] {
        let mut stack = vec![array];
        while let Some(&top) = stack.last() {
            match self.read_one(top, address, width) {
                Ok(found) => {
                    self.reads.insert((top, address, width), found);
                    stack.pop();
                }
                Err(below) => stack.push(below),
            }
        }
        self.reads[&(array, address, width)]
    }

    /// Fails with an array that has to be read first.
    fn read_one(&mut self, array: Term, address: Term, width: u8) -> Result<[Term; 2], Term> {
        self.work += 1;
        let known = |terms: &Terms, array| terms.reads.get(&(array, address, width)).copied().ok_or(array);
        if let Ok(found) = known(self, array) {
            return Ok(found);
        }
        let node = self.nodes[array.payload as usize].clone();
        let (condition, yes, no) = match (node.operation, &node.operands[..]) {
            (Operation::Store, &[below, place, value]) => {
                let (is_hit, stored) = (self.equal(place, address), [self.resize(value, width), TRUE]);
                (is_hit, stored, if is_hit == TRUE { stored } else { known(self, below)? })
            }
            (Operation::Select, &[condition, yes, no]) => (condition, known(self, yes)?, known(self, no)?),
            (unknown, operands) => return Ok([self.intern(unknown, width, &[operands, &[address]].concat()), FALSE]),
        };
        Ok([0, 1].map(|part| self.select(condition, yes[part], no[part])))
    }

    /// The widths of all that has been stored in these arrays.
    pub fn stored_widths(&self, arrays: [Term; 2]) -> Vec<u8> {
        let stores = self.cone(arrays, |term| term.width != ARRAY).into_iter();
        let mut widths =
            Vec::from_iter(stores.filter_map(|it| Some(self.operands_of::<3>(it, Operation::Store)?[2].width)));
        widths.sort_unstable();
        widths.dedup();
        widths
    }
}
