//! Indexes rspirv's tables, and supplies the few facts that they lack.

use super::{Count, Enumeration, Grammar, InstructionSet, Kind, Slot, Syntax, later};
use rspirv::dr::Operand;
use rspirv::grammar::{self as tables, BaseInstruction, LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::{self, Op};
use rustc_hash::FxHashMap;

/// rspirv's enums cannot be iterated, so their values are found by trying all below this.
const VALUE_LIMIT: u32 = 7_000;

const EXTENDED_SETS: [&str; 15] = [
    "Arm.MotionEngine.100",
    "DebugInfo",
    "GLSL.std.450",
    "NonSemantic.ClspvReflection",
    "NonSemantic.DebugBreak",
    "NonSemantic.DebugPrintf",
    "NonSemantic.Shader.DebugInfo.100",
    "NonSemantic.VkspReflection",
    "OpenCL.DebugInfo.100",
    "OpenCL.std",
    "SPV_AMD_gcn_shader",
    "SPV_AMD_shader_ballot",
    "SPV_AMD_shader_explicit_vertex_parameter",
    "SPV_AMD_shader_trinary_minmax",
    "TOSA.001000.1",
];

macro_rules! opcode_aliases {
    ($($name:ident)*) => { [$((stringify!($name), Op::$name as u32)),*] };
}

const OPCODE_ALIASES: [(&str, u32); 14] = opcode_aliases!(
    SDotKHR UDotKHR SUDotKHR SDotAccSatKHR UDotAccSatKHR SUDotAccSatKHR TypeCooperativeVectorNV
    GroupNonUniformPartitionNV ReportIntersectionNV TypeAccelerationStructureNV RayQueryGetClusterIdNV
    DemoteToHelperInvocationEXT DecorateStringGOOGLE MemberDecorateStringGOOGLE
);

/// Mask bits whose spelling does not follow from rspirv's constant.
const BIT_SPELLINGS: [(&str, &str); 6] = [
    ("NOT_NAN", "NotNaN"),
    ("NSZ", "NSZ"),
    ("SKIP_AAB_BS_KHR", "SkipAABBsKHR"),
    ("MATRIX_CB_FLOAT16_INTEL", "MatrixCBFloat16INTEL"),
    ("MATRIX_ATF32INTEL", "MatrixATF32INTEL"),
    ("MATRIX_BTF32INTEL", "MatrixBTF32INTEL"),
];

/// Bits that take an ID, although rspirv lists no operand for them.
const BITS_WITH_AN_ID: [&str; 5] =
    ["TensorView", "DecodeFunc", "OutOfBoundsValueARM", "MakeElementAvailableARM", "MakeElementVisibleARM"];

/// The enumerations of `OpenCL.DebugInfo.100` by value, or by bit for the flags. rspirv has only their kinds.
const OPENCL_DEBUG_ENUMS: [(&str, &str); 6] = [
    (
        "DebugInfoFlags",
        "FlagIsProtected FlagIsPrivate FlagIsLocal FlagIsDefinition FlagFwdDecl FlagArtificial FlagExplicit \
         FlagPrototyped FlagObjectPointer FlagStaticMember FlagIndirectVariable FlagLValueReference \
         FlagRValueReference FlagIsOptimized FlagIsEnumClass FlagTypePassByValue FlagTypePassByReference",
    ),
    ("DebugBaseTypeAttributeEncoding", "Unspecified Address Boolean Float Signed SignedChar Unsigned UnsignedChar"),
    ("DebugCompositeType", "Class Structure Union"),
    ("DebugTypeQualifier", "ConstType VolatileType RestrictType AtomicType"),
    ("DebugOperation", "Deref Plus Minus PlusUconst BitPiece Swap Xderef StackValue Constu Fragment"),
    ("DebugImportedEntity", "ImportedModule ImportedDeclaration"),
];

pub(super) fn grammar() -> Grammar {
    let mut builder = Builder::default();
    macro_rules! enumerations {
        (masks: $($mask:ident)*; values: $($value:ident)*) => {
            builder.grammar.enums = vec![
                $(Enumeration::new(stringify!($mask), true),)*
                $(Enumeration {
                    parse_alias: |name| name.parse::<spirv::$value>().ok().map(|value| value as u32),
                    ..Enumeration::new(stringify!($value), false)
                },)*
            ];
            $(builder.mask(
                stringify!($mask),
                &mut spirv::$mask::all().iter_names().map(|(name, bit)| (name, bit.bits(), Operand::$mask(bit))),
            );)*
            $(builder.values(
                stringify!($value),
                (0..VALUE_LIMIT)
                    .filter_map(spirv::$value::from_u32)
                    .map(|value| (format!("{value:?}"), value as u32, Operand::$value(value)))
                    .collect(),
            );)*
        };
    }
    enumerations!(
        masks: ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemorySemantics MemoryAccess
            KernelProfilingInfo RayFlags FragmentShadingRate RawAccessChainOperands CooperativeMatrixOperands
            CooperativeMatrixReduce TensorAddressingOperands MatrixMultiplyAccumulateOperands TensorOperands;
        values: SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim
            SamplerAddressingMode SamplerFilterMode ImageFormat ImageChannelOrder ImageChannelDataType FPRoundingMode
            FPDenormMode QuantizationModes FPOperationMode OverflowModes LinkageType AccessQualifier
            HostAccessQualifier FunctionParameterAttribute Decoration BuiltIn Scope GroupOperation KernelEnqueueFlags
            Capability RayQueryIntersection RayQueryCommittedIntersectionType RayQueryCandidateIntersectionType
            PackedVectorFormat CooperativeMatrixLayout CooperativeMatrixUse TensorClampMode
            InitializationModeQualifier LoadCacheControl StoreCacheControl NamedMaximumNumberOfRegisters FPEncoding
            CooperativeVectorMatrixLayout ComponentType
    );
    builder.opencl_debug_enums();
    builder.instructions();
    later::add_to(&mut builder.grammar);
    builder.grammar
}

struct Builder {
    grammar: Grammar,
    kinds: FxHashMap<OperandKind, Kind>,
}

impl Default for Builder {
    fn default() -> Builder {
        let (core, enums, extended, extensions) = Default::default();
        Builder { grammar: Grammar { core, enums, extended, extensions }, kinds: FxHashMap::default() }
    }
}

impl Builder {
    fn mask(&mut self, kind: &str, bits: &mut dyn Iterator<Item = (&str, u32, Operand)>) {
        let none = match kind {
            "MemorySemantics" => "Relaxed",
            "RayFlags" | "CooperativeMatrixOperands" => "NoneKHR",
            "TensorOperands" => "NoneARM",
            _ => "None",
        };
        self.grammar.enumeration_named(kind).insert(0, none.to_owned(), Vec::new());
        self.grammar.enumeration_named(kind).by_name.insert("None".to_owned(), 0);
        for (constant, bit, operand) in bits.filter(|(_, bit, _)| *bit != 0) {
            let name = bit_spelling(constant);
            let mut parameters = self.slots(&operand.additional_operands());
            if parameters.is_empty() && BITS_WITH_AN_ID.contains(&name.as_str()) {
                parameters.push(Slot::one(Kind::Id));
            }
            let enumeration = self.grammar.enumeration_named(kind);
            // Bits keep the name that they had in the extension that brought them.
            let stem = name.trim_end_matches("ALTERA").trim_end_matches("EXT");
            for alias in [format!("{stem}KHR"), format!("{stem}INTEL"), format!("{stem}FastINTEL")] {
                enumeration.by_name.entry(alias).or_insert(bit);
            }
            enumeration.insert(bit, name, parameters);
        }
    }

    fn values(&mut self, kind: &str, values: Vec<(String, u32, Operand)>) {
        for (name, value, operand) in values {
            let name = if kind == "Dim" { name.trim_start_matches("Dim").to_owned() } else { name };
            let parameters = self.slots(&operand.additional_operands());
            self.grammar.enumeration_named(kind).insert(value, name, parameters);
        }
    }

    fn opencl_debug_enums(&mut self) {
        for (kind, names) in OPENCL_DEBUG_ENUMS {
            let is_mask = kind == "DebugInfoFlags";
            let mut enumeration = Enumeration::new(&format!("OpenclDebuginfo100({kind})"), is_mask);
            if is_mask {
                enumeration.insert(0, "None".to_owned(), Vec::new());
                enumeration.by_name.insert("FlagIsPublic".to_owned(), 3);
            }
            for (index, name) in (0..).zip(names.split(' ')) {
                enumeration.insert(if is_mask { 1 << index } else { index }, name.to_owned(), Vec::new());
            }
            self.grammar.enums.push(enumeration);
        }
    }

    fn instructions(&mut self) {
        let mut core = self.set(tables::INSTRUCTION_TABLE.iter());
        for instruction in tables::INSTRUCTION_TABLE.iter() {
            if let Some(stem) = instruction.opname.strip_suffix("ALTERA") {
                core.alias(&format!("{stem}INTEL"), instruction.opcode as u32);
            }
        }
        for (alias, code) in OPCODE_ALIASES {
            core.alias(alias, code);
        }
        self.grammar.core = core;
        for (name, table) in EXTENDED_SETS.iter().filter_map(|name| Some((name, tables::ext_inst_table(name)?))) {
            let set = self.set(table.iter());
            self.grammar.extended.insert((*name).to_owned(), set);
        }
    }

    fn set<Code: Copy + Into<u32> + 'static>(
        &mut self,
        table: impl Iterator<Item = &'static BaseInstruction<'static, Code>>,
    ) -> InstructionSet {
        let mut set = InstructionSet::default();
        for instruction in table {
            let has = |kind| instruction.operands.iter().any(|operand| operand.kind == kind);
            set.insert(Syntax {
                name: instruction.opname.to_owned(),
                code: instruction.opcode.into(),
                has_type: has(OperandKind::IdResultType),
                has_result: has(OperandKind::IdResult),
                slots: self.slots(instruction.operands),
            });
        }
        set
    }

    fn slots(&mut self, operands: &[LogicalOperand]) -> Vec<Slot> {
        let is_slot =
            |operand: &&LogicalOperand| !matches!(operand.kind, OperandKind::IdResult | OperandKind::IdResultType);
        let slot = |operand: &LogicalOperand| Slot {
            kind: *self.kinds.entry(operand.kind).or_insert_with(|| {
                let mut name = format!("{:?}", operand.kind);
                // The older debug set has the same enumerations, but for its encodings.
                if !name.contains("AttributeEncoding") {
                    name = name.replace("Debuginfo(", "OpenclDebuginfo100(");
                }
                Kind::basic(&name).or(self.grammar.enum_kind(&name).map(Kind::Enum)).unwrap_or(Kind::Integer)
            }),
            count: match operand.quantifier {
                OperandQuantifier::One => Count::One,
                OperandQuantifier::ZeroOrOne => Count::Optional,
                OperandQuantifier::ZeroOrMore => Count::Any,
            },
        };
        operands.iter().filter(is_slot).map(slot).collect()
    }
}

/// `MAKE_POINTER_VISIBLE` as the specification spells it.
fn bit_spelling(constant: &str) -> String {
    if let Some((_, spelling)) = BIT_SPELLINGS.iter().find(|(name, _)| *name == constant) {
        return (*spelling).to_owned();
    }
    let word = |word: &str| match word {
        "KHR" | "EXT" | "NV" | "AMD" | "ARM" | "INTEL" | "ALTERA" | "QCOM" => word.to_owned(),
        _ => word[..1].to_owned() + &word[1..].to_ascii_lowercase(),
    };
    constant.split('_').filter(|word| !word.is_empty()).map(word).collect()
}
