//! Conditions, as ordered decision diagrams. Two ways of branching on the same tests thus give the same term.

use super::{FALSE, Operation, TRUE, Term, Terms};

/// How many steps one operation on diagrams may take. Past that its result is a test of its own.
const MOST_STEPS: u32 = 400;
/// How many selections are looked through for what a condition decides.
const MOST_SELECTIONS: usize = 24;

impl Terms {
    pub fn select(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        match condition {
            TRUE => return yes,
            FALSE => return no,
            _ if yes == no => return yes,
            _ if yes.width == 1 => {
                let decided = self.decide([condition, yes, no], &mut { MOST_STEPS });
                return decided.unwrap_or_else(|| self.intern(Operation::Select, 1, &[condition, yes, no]));
            }
            _ => {}
        }
        let opposite = self.not(condition);
        let (yes, no) = (self.given(condition, yes), self.given(opposite, no));
        for (condition, inner, other) in [(condition, yes, no), (opposite, no, yes)] {
            // `c ? (d ? a : b) : b` is `c && d ? a : b`.
            if let Some([test, a, b]) = self.operands_of(inner, Operation::Select).filter(|it| it[1..].contains(&other))
            {
                let (test, value) = if b == other { (test, a) } else { (self.not(test), b) };
                let both = self.and(condition, test);
                return self.plain_select(both, value, other);
            }
        }
        self.plain_select(condition, yes, no)
    }

    /// Of a condition and its opposite, the one that is false when all its tests are is taken.
    fn plain_select(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        let mut last = condition;
        while let Some([_, _, low]) = self.operands_of(last, Operation::Decision) {
            last = low;
        }
        match condition {
            TRUE => yes,
            FALSE => no,
            _ if yes == no => yes,
            _ if last == TRUE => {
                let opposite = self.not(condition);
                self.intern(Operation::Select, yes.width, &[opposite, no, yes])
            }
            _ => self.intern(Operation::Select, yes.width, &[condition, yes, no]),
        }
    }

    /// A term that equals `value` wherever `condition` holds, without the selections that it decides.
    pub fn given(&mut self, condition: Term, mut value: Term) -> Term {
        if condition.is_constant || value.is_constant {
            return value;
        }
        if value.width == 1 {
            return self.restrict(value, condition);
        }
        for _ in 0..MOST_SELECTIONS {
            let Some([test, yes, no]) = self.operands_of(value, Operation::Select) else { break };
            match self.and(condition, test) {
                FALSE => value = no,
                both if both == condition => value = yes,
                _ => break,
            }
        }
        value
    }

    /// A simpler condition that equals `condition` wherever `care` holds.
    pub fn restrict(&mut self, condition: Term, care: Term) -> Term {
        self.restricted(condition, care, &mut { MOST_STEPS }).unwrap_or(condition)
    }

    fn restricted(&mut self, condition: Term, care: Term, steps: &mut u32) -> Option<Term> {
        if condition.is_constant || care.is_constant {
            return Some(condition);
        } else if condition == care {
            return Some(TRUE);
        }
        *steps = steps.checked_sub(1)?;
        let test = self.first_test(condition).max(self.first_test(care))?;
        let ([yes, no], [care_yes, care_no]) = (self.cases(condition, test), self.cases(care, test));
        if care_yes == FALSE {
            self.restricted(no, care_no, steps)
        } else if care_no == FALSE {
            self.restricted(yes, care_yes, steps)
        } else if yes == no {
            let either = self.decide([care_yes, TRUE, care_no], steps)?;
            self.restricted(condition, either, steps)
        } else {
            let cases = [self.restricted(yes, care_yes, steps)?, self.restricted(no, care_no, steps)?];
            Some(self.decision(test, cases))
        }
    }

    pub fn implies(&mut self, condition: Term, consequence: Term) -> Term {
        self.select(condition, consequence, TRUE)
    }

    fn decide(&mut self, parts: [Term; 3], steps: &mut u32) -> Option<Term> {
        match parts {
            [TRUE, result, _] | [FALSE, _, result] | [result, TRUE, FALSE] => return Some(result),
            [_, yes, no] if yes == no => return Some(yes),
            _ => {}
        }
        if let Some(&known) = self.decisions.get(&parts) {
            return Some(known);
        }
        *steps = steps.checked_sub(1)?;
        let test = parts.iter().filter_map(|&part| self.first_test(part)).max()?;
        let cases = parts.map(|part| self.cases(part, test));
        let cases = [self.decide(cases.map(|it| it[0]), steps)?, self.decide(cases.map(|it| it[1]), steps)?];
        let result = self.decision(test, cases);
        self.decisions.insert(parts, result);
        Some(result)
    }

    /// The newest test comes first, so that a path grows by one node at each branch.
    fn first_test(&self, condition: Term) -> Option<Term> {
        let test = self.operands_of::<3>(condition, Operation::Decision).map_or(condition, |[test, ..]| test);
        (!test.is_constant).then_some(test)
    }

    fn cases(&self, condition: Term, test: Term) -> [Term; 2] {
        match self.operands_of(condition, Operation::Decision) {
            Some([first, yes, no]) if first == test => [yes, no],
            _ if condition == test => [TRUE, FALSE],
            _ => [condition; 2],
        }
    }

    fn decision(&mut self, test: Term, cases: [Term; 2]) -> Term {
        match cases {
            [TRUE, FALSE] => test,
            [yes, no] if yes == no => yes,
            [yes, no] => self.intern(Operation::Decision, 1, &[test, yes, no]),
        }
    }
}
