//! Products of vectors and matrices, as the sums of products whose precision Vulkan gives them. A matrix is its columns.

use super::Machine;
use super::floats::number;
use super::instructions::Operands;
use crate::domain::Scalar;
use crate::module::{Id, Instruction, Result, Stop, Type};
use crate::terms::float::FloatOperation::{Add, Divide, Multiply, Negate, Subtract};
use spirv::Op;

impl Machine<'_> {
    /// `None` for any other instruction.
    pub(super) fn linear_algebra(
        &mut self,
        op: Op,
        instruction: &Instruction,
        operands: &Operands,
    ) -> Result<Option<Vec<Scalar>>> {
        use Op::{Dot, MatrixTimesMatrix, MatrixTimesVector, OuterProduct, Transpose, VectorTimesMatrix};
        if !matches!(op, Dot | MatrixTimesMatrix | MatrixTimesVector | OuterProduct | Transpose | VectorTimesMatrix) {
            return Ok(None);
        }
        require_like_floats(operands)?;
        let (left, right) = (&operands.values[0], &operands.values[operands.values.len() - 1]);
        // The length of each sum.
        let inner = match op {
            OuterProduct => 1,
            Dot | VectorTimesMatrix => left.len(),
            _ => self.column_count(instruction.operand(0)?)?,
        };
        let rows = transposed(left, inner);
        if op == Transpose {
            return Ok(Some(rows));
        } else if !right.len().is_multiple_of(inner) {
            return Err(Stop::Invalid);
        }
        let pairs = right.chunks(inner).flat_map(|column| rows.chunks(inner).map(move |row| (row, column)));
        Ok(Some(pairs.map(|(row, column)| self.dot(row, column)).collect()))
    }

    fn column_count(&self, matrix: Id) -> Result<usize> {
        match self.module.shape(self.module.type_of(matrix)?)? {
            Type::Matrix { count, .. } => Ok(*count as usize),
            _ => Err(Stop::Invalid),
        }
    }

    pub(super) fn dot(&mut self, a: &[Scalar], b: &[Scalar]) -> Scalar {
        let products = Vec::from_iter(a.iter().zip(b).map(|(&a, &b)| self.calculate(Multiply, [a, b])));
        products[1..].iter().fold(products[0], |sum, &product| self.calculate(Add, [sum, product]))
    }

    pub(super) fn determinant(&mut self, matrix: &[Scalar]) -> Scalar {
        let size = matrix.len().isqrt();
        if size == 1 {
            return matrix[0];
        }
        let mut sum = None;
        for (row, &element) in matrix.iter().enumerate().take(size) {
            let minor = self.determinant(&without(matrix, 0, row));
            let product = self.calculate(Multiply, [element, minor]);
            sum = Some(
                sum.map_or(product, |sum| self.calculate(if row % 2 == 0 { Add } else { Subtract }, [sum, product])),
            );
        }
        sum.unwrap_or(number(0.0, matrix[0]))
    }

    pub(super) fn inverse(&mut self, matrix: &[Scalar]) -> Vec<Scalar> {
        let (size, determinant) = (matrix.len().isqrt(), self.determinant(matrix));
        let element = |index: usize| {
            let (column, row) = (index / size, index % size);
            let minor = self.determinant(&without(matrix, row, column));
            let cofactor = if (column + row) % 2 == 0 { minor } else { self.calculate(Negate, [minor]) };
            self.calculate(Divide, [cofactor, determinant])
        };
        (0..matrix.len()).map(element).collect()
    }
}

pub(super) fn require_like_floats(operands: &Operands) -> Result<()> {
    let are_alike =
        operands.values.iter().flat_map(|value| value.iter()).all(|scalar| scalar.bits.width == operands.width());
    if operands.are_floats() && are_alike && !operands.values.is_empty() { Ok(()) } else { Err(Stop::Invalid) }
}

fn transposed(matrix: &[Scalar], columns: usize) -> Vec<Scalar> {
    let rows = matrix.len() / columns;
    (0..rows).flat_map(|row| (0..columns).map(move |column| matrix[column * rows + row])).collect()
}

fn without(matrix: &[Scalar], column: usize, row: usize) -> Vec<Scalar> {
    let size = matrix.len().isqrt();
    (0..matrix.len()).filter(|index| index / size != column && index % size != row).map(|index| matrix[index]).collect()
}
