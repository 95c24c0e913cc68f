//! The opcodes that the engine treats specially.

use rspirv::spirv::Op;
use std::sync::LazyLock;

/// An opcode known only by its name, which is then the instruction's first operand.
pub const UNKNOWN: u32 = u32::MAX;

pub const UNDEF: u32 = Op::Undef as u32;
pub const SOURCE_CONTINUED: u32 = Op::SourceContinued as u32;
pub const SOURCE: u32 = Op::Source as u32;
pub const SOURCE_EXTENSION: u32 = Op::SourceExtension as u32;
pub const NAME: u32 = Op::Name as u32;
pub const MEMBER_NAME: u32 = Op::MemberName as u32;
pub const STRING: u32 = Op::String as u32;
pub const LINE: u32 = Op::Line as u32;
pub const NO_LINE: u32 = Op::NoLine as u32;
pub const MODULE_PROCESSED: u32 = Op::ModuleProcessed as u32;
pub const EXTENSION: u32 = Op::Extension as u32;
pub const EXT_INST_IMPORT: u32 = Op::ExtInstImport as u32;
pub const EXT_INST: u32 = Op::ExtInst as u32;
pub const EXT_INST_WITH_FORWARD_REFS_KHR: u32 = Op::ExtInstWithForwardRefsKHR as u32;
pub const MEMORY_MODEL: u32 = Op::MemoryModel as u32;
pub const ENTRY_POINT: u32 = Op::EntryPoint as u32;
pub const EXECUTION_MODE: u32 = Op::ExecutionMode as u32;
pub const EXECUTION_MODE_ID: u32 = Op::ExecutionModeId as u32;
pub const CAPABILITY: u32 = Op::Capability as u32;
pub const TYPE_VOID: u32 = Op::TypeVoid as u32;
pub const TYPE_BOOL: u32 = Op::TypeBool as u32;
pub const TYPE_INT: u32 = Op::TypeInt as u32;
pub const TYPE_FLOAT: u32 = Op::TypeFloat as u32;
pub const TYPE_IMAGE: u32 = Op::TypeImage as u32;
pub const TYPE_ARRAY: u32 = Op::TypeArray as u32;
pub const TYPE_RUNTIME_ARRAY: u32 = Op::TypeRuntimeArray as u32;
pub const TYPE_STRUCT: u32 = Op::TypeStruct as u32;
pub const TYPE_POINTER: u32 = Op::TypePointer as u32;
pub const TYPE_FORWARD_POINTER: u32 = Op::TypeForwardPointer as u32;
pub const CONSTANT_TRUE: u32 = Op::ConstantTrue as u32;
pub const CONSTANT_FALSE: u32 = Op::ConstantFalse as u32;
pub const CONSTANT: u32 = Op::Constant as u32;
pub const CONSTANT_COMPOSITE: u32 = Op::ConstantComposite as u32;
pub const CONSTANT_NULL: u32 = Op::ConstantNull as u32;
pub const FUNCTION: u32 = Op::Function as u32;
pub const FUNCTION_PARAMETER: u32 = Op::FunctionParameter as u32;
pub const FUNCTION_END: u32 = Op::FunctionEnd as u32;
pub const FUNCTION_CALL: u32 = Op::FunctionCall as u32;
pub const VARIABLE: u32 = Op::Variable as u32;
pub const UNTYPED_VARIABLE_KHR: u32 = Op::UntypedVariableKHR as u32;
pub const LOAD: u32 = Op::Load as u32;
pub const STORE: u32 = Op::Store as u32;
pub const DECORATE: u32 = Op::Decorate as u32;
pub const MEMBER_DECORATE: u32 = Op::MemberDecorate as u32;
pub const DECORATION_GROUP: u32 = Op::DecorationGroup as u32;
pub const GROUP_DECORATE: u32 = Op::GroupDecorate as u32;
pub const GROUP_MEMBER_DECORATE: u32 = Op::GroupMemberDecorate as u32;
pub const DECORATE_ID: u32 = Op::DecorateId as u32;
pub const MEMBER_DECORATE_ID_EXT: u32 = Op::MemberDecorateIdEXT as u32;
pub const DECORATE_STRING: u32 = Op::DecorateString as u32;
pub const MEMBER_DECORATE_STRING: u32 = Op::MemberDecorateString as u32;
pub const PHI: u32 = Op::Phi as u32;
pub const LOOP_MERGE: u32 = Op::LoopMerge as u32;
pub const SELECTION_MERGE: u32 = Op::SelectionMerge as u32;
pub const LABEL: u32 = Op::Label as u32;
pub const BRANCH: u32 = Op::Branch as u32;
pub const BRANCH_CONDITIONAL: u32 = Op::BranchConditional as u32;
pub const SWITCH: u32 = Op::Switch as u32;
pub const ABORT_KHR: u32 = 5121;
pub const CONSTANT_DATA_KHR: u32 = 5147;
pub const SPEC_CONSTANT_DATA_KHR: u32 = 5148;

pub const GLSL_SET: &str = "GLSL.std.450";
pub const SHADER_DEBUG_SETS: &str = "NonSemantic.Shader.DebugInfo.";

/// The families of opcodes that rspirv can tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Type,
    Constant,
    Terminator,
    Other,
    /// Newer than rspirv.
    Unknown,
}

#[inline]
pub fn family(opcode: u32) -> Family {
    // This is asked several times for each instruction, and rspirv's answer takes long.
    static OF_CORE: LazyLock<[Family; 512]> = LazyLock::new(|| std::array::from_fn(|code| ask_family(code as u32)));
    OF_CORE.get(opcode as usize).copied().unwrap_or_else(|| ask_family(opcode))
}

fn ask_family(opcode: u32) -> Family {
    match Op::from_u32(opcode) {
        Some(known) if known.is_type() => Family::Type,
        Some(known) if known.is_constant() => Family::Constant,
        Some(known) if rspirv::grammar::reflect::is_block_terminator(known) => Family::Terminator,
        Some(_) => Family::Other,
        None => Family::Unknown,
    }
}

pub fn is_debug_set(import: &[u8]) -> bool {
    import == b"DebugInfo" || import == b"OpenCL.DebugInfo.100" || import.starts_with(SHADER_DEBUG_SETS.as_bytes())
}

pub fn is_ext_inst(opcode: u32) -> bool {
    matches!(opcode, EXT_INST | EXT_INST_WITH_FORWARD_REFS_KHR)
}

pub fn is_type(opcode: u32) -> bool {
    family(opcode) == Family::Type
}

pub fn is_line(opcode: u32) -> bool {
    matches!(opcode, LINE | NO_LINE)
}

pub fn is_variable(opcode: u32) -> bool {
    matches!(opcode, VARIABLE | UNTYPED_VARIABLE_KHR)
}

pub fn is_branch(opcode: u32) -> bool {
    matches!(opcode, BRANCH | BRANCH_CONDITIONAL | SWITCH)
}

pub fn is_terminator(opcode: u32) -> bool {
    opcode == ABORT_KHR || family(opcode) == Family::Terminator
}

/// A terminator, or the merge instruction that must stand right before one.
pub fn ends_block(opcode: u32) -> bool {
    is_terminator(opcode) || matches!(opcode, LOOP_MERGE | SELECTION_MERGE)
}

pub fn is_access_chain(opcode: u32) -> bool {
    use Op::{AccessChain, InBoundsAccessChain, InBoundsPtrAccessChain, PtrAccessChain};
    matches!(Op::from_u32(opcode), Some(AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain))
}

pub fn is_name(opcode: u32) -> bool {
    matches!(opcode, NAME | MEMBER_NAME)
}

pub fn is_decoration(opcode: u32) -> bool {
    matches!(opcode, DECORATE | DECORATE_ID | DECORATE_STRING) || is_member_decoration(opcode)
}

pub fn is_member_decoration(opcode: u32) -> bool {
    matches!(opcode, MEMBER_DECORATE | MEMBER_DECORATE_ID_EXT | MEMBER_DECORATE_STRING)
}

/// Names, decorations and execution modes: instructions that describe their first operand.
pub fn is_annotation(opcode: u32) -> bool {
    is_name(opcode) || is_decoration(opcode) || matches!(opcode, EXECUTION_MODE | EXECUTION_MODE_ID)
}

/// Constants whose value is known without specialization.
pub fn is_plain_constant(opcode: u32) -> bool {
    matches!(opcode, CONSTANT | CONSTANT_TRUE | CONSTANT_FALSE | CONSTANT_NULL | CONSTANT_COMPOSITE)
}

pub fn accesses_memory(opcode: u32) -> bool {
    const SPANS: [(Op, Op); 5] = [
        (Op::Load, Op::CopyMemorySized),
        (Op::ImageRead, Op::ImageWrite),
        (Op::AtomicLoad, Op::AtomicXor),
        (Op::AtomicFlagTestAndSet, Op::ImageSparseRead),
        (Op::CooperativeMatrixLoadKHR, Op::CooperativeMatrixStoreKHR),
    ];
    const FLOAT_ATOMICS: [Op; 3] = [Op::AtomicFMinEXT, Op::AtomicFMaxEXT, Op::AtomicFAddEXT];
    SPANS.iter().fold(false, |is_in, &(first, last)| is_in | (first as u32..=last as u32).contains(&opcode))
        | FLOAT_ATOMICS.iter().any(|&atomic| atomic as u32 == opcode)
}
