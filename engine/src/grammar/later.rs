//! What Khronos has added to SPIR-V since rspirv's release, up to version 1.6 revision 7.

use super::{Count, Grammar, Kind, Slot, Syntax, op};
use rspirv::spirv::Op;

/// Each instruction's opcode, name and operands, in the notation of [`slots`]. `=` stands for a result and its type.
const INSTRUCTIONS: [(u32, &str, &str); 13] = [
    (4195, "BitcastExtractEXT", "= Id Id"),
    (4545, "ImageGatherQCOM", "= Id Id Id Id ImageOperands?"),
    (op::ABORT_KHR, "AbortKHR", "Id Id"),
    (op::CONSTANT_DATA_KHR, "ConstantDataKHR", "= LiteralInteger*"),
    (op::SPEC_CONSTANT_DATA_KHR, "SpecConstantDataKHR", "= LiteralInteger*"),
    (5158, "PoisonKHR", "="),
    (5159, "FreezeKHR", "= Id"),
    (5363, "CooperativeMatrixGetCoordinateEXT", "= Id Id"),
    (6258, "PredicatedLoadINTEL", "= Id Id Id MemoryAccess?"),
    (6259, "PredicatedStoreINTEL", "Id Id Id MemoryAccess?"),
    (6916, "FDot2MixAcc32VALVE", "= Id Id Id"),
    (6917, "FDot2MixAcc16VALVE", "= Id Id Id"),
    (6918, "FDot4MixAcc32VALVE", "= Id Id Id"),
];

/// Each enumerant's kind, value, name and operands.
const ENUMERANTS: &[(&str, u32, &str, &str)] = &[
    ("LoopControl", 1 << 28, "MultipleWaitQueuesQCOM", "LiteralInteger"),
    ("TensorAddressingOperands", 1 << 2, "DecodeVectorFunc", "Id"),
    ("SourceLanguage", 14, "Pred", ""),
    ("SourceLanguage", 15, "ApilaJai", ""),
    ("ExecutionMode", 5157, "ArithmeticPoisonKHR", ""),
    ("ExecutionMode", 6031, "OpacityMicromapIdKHR", "Id"),
    ("LinkageType", 3, "WeakAMD", ""),
    ("Decoration", 5145, "UTFEncodedKHR", ""),
    ("Decoration", 5440, "CooperativeMatrixTransposeEXT", ""),
    ("Decoration", 7040, "IntrinsicSAMSUNG", "LiteralInteger"),
    ("FPEncoding", 4223, "Float6E2M3EXT", ""),
    ("FPEncoding", 4224, "Float6E3M2EXT", ""),
    ("FPEncoding", 4225, "Float4E2M1EXT", ""),
    ("FPEncoding", 4226, "Float8UnsignedE8M0EXT", ""),
    ("FPEncoding", 4227, "MXInt8EXT", ""),
    ("Capability", 4228, "Float6EXT", ""),
    ("Capability", 4229, "Float4EXT", ""),
    ("Capability", 4230, "Float8UnsignedE8M0EXT", ""),
    ("Capability", 4231, "MXInt8EXT", ""),
    ("Capability", 4232, "BitcastExtractEXT", ""),
    ("Capability", 4539, "MultipleWaitQueuesQCOM", ""),
    ("Capability", 4543, "ImageGatherLinearQCOM", ""),
    ("Capability", 4544, "ImageGatherExtendedModesQCOM", ""),
    ("Capability", 5120, "AbortKHR", ""),
    ("Capability", 5146, "ConstantDataKHR", ""),
    ("Capability", 5156, "PoisonFreezeKHR", ""),
    ("Capability", 5181, "WeakLinkageAMD", ""),
    ("Capability", 5429, "CooperativeMatrixConversionsEXT", ""),
    ("Capability", 5438, "CooperativeMatrixGetCoordinateEXT", ""),
    ("Capability", 5447, "CooperativeMatrixDecodeVectorNV", ""),
    ("Capability", 6032, "RayTracingOpacityMicromapExecutionModeKHR", ""),
    ("Capability", 6257, "PredicatedIOINTEL", ""),
    ("Capability", 6265, "RoundedDivideSqrtINTEL", ""),
    ("Capability", 6912, "DotProductFloat16AccFloat32VALVE", ""),
    ("Capability", 6913, "DotProductFloat16AccFloat16VALVE", ""),
    ("Capability", 6914, "DotProductBFloat16AccVALVE", ""),
    ("Capability", 6915, "DotProductFloat8AccFloat32VALVE", ""),
    ("Capability", 7041, "IntrinsicSAMSUNG", ""),
];

/// Opcodes and capabilities that have gained a second name.
const PROMOTIONS: [(&str, &str); 9] = [
    ("RayTracingOpacityMicromapEXT", "RayTracingOpacityMicromapKHR"),
    ("CooperativeMatrixReductionsNV", "CooperativeMatrixReductionsEXT"),
    ("CooperativeMatrixPerElementOperationsNV", "CooperativeMatrixPerElementOperationsEXT"),
    ("SplitBarrierINTEL", "SplitBarrierEXT"),
    ("CooperativeMatrixConvertNV", "CooperativeMatrixConvertUseEXT"),
    ("CooperativeMatrixReduceNV", "CooperativeMatrixReduceEXT"),
    ("CooperativeMatrixPerElementOpNV", "CooperativeMatrixPerElementOpEXT"),
    ("ControlBarrierArriveINTEL", "ControlBarrierArriveEXT"),
    ("ControlBarrierWaitINTEL", "ControlBarrierWaitEXT"),
];

pub(super) fn add_to(grammar: &mut Grammar) {
    for (code, name, operands) in INSTRUCTIONS {
        let (has_result, slots) = (operands.starts_with('='), slots(grammar, operands.trim_start_matches('=')));
        grammar.core.insert(Syntax { name: name.to_owned(), code, has_type: has_result, has_result, slots });
    }
    for &(kind, value, name, operands) in ENUMERANTS {
        let parameters = slots(grammar, operands);
        grammar.enumeration_named(kind).insert(value, name.to_owned(), parameters);
    }
    for (name, promoted) in PROMOTIONS {
        if let Some(code) = grammar.core.by_name(name).map(|syntax| syntax.code) {
            grammar.core.alias(promoted, code);
        }
        let capabilities = grammar.enumeration_named("Capability");
        capabilities.value_of(name).map(|value| capabilities.by_name.insert(promoted.to_owned(), value));
    }
    if let Some(mut syntax) = grammar.core.by_code(Op::HitObjectRecordFromQueryEXT as u32).cloned() {
        syntax.slots.extend(slots(grammar, "Id?"));
        grammar.core.insert(syntax);
    }
}

/// Reads operand kinds by their Khronos names. `?` follows an optional one, and `*` one that may repeat.
fn slots(grammar: &Grammar, operands: &str) -> Vec<Slot> {
    let slot = |operand: &str| {
        let name = operand.trim_end_matches(['?', '*']);
        let count = match &operand[name.len()..] {
            "?" => Count::Optional,
            "*" => Count::Any,
            _ => Count::One,
        };
        Slot { kind: Kind::basic(name).or(grammar.enum_kind(name).map(Kind::Enum)).unwrap_or(Kind::Unknown), count }
    };
    operands.split_whitespace().map(slot).collect()
}
