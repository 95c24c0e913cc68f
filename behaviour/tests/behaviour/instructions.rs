//! A shader for each instruction that is modelled, run in the interpreter and on a Vulkan driver.

use crate::device::{Buffers, Device};
use crate::*;
use fastrand::Rng;
use spirv_review_behaviour::{Example, run};
use spirv_review_engine::assemble;

const TYPES: &str = "%long = OpTypeInt 64 0; %double = OpTypeFloat 64; %bool2 = OpTypeVector %bool 2; %uint2 = OpTypeVector %uint 2; \
    %vec2 = OpTypeVector %float 2; %vec3 = OpTypeVector %float 3; %vec4 = OpTypeVector %float 4; %mat2 = OpTypeMatrix %vec2 2; \
    %mat23 = OpTypeMatrix %vec3 2; %mat32 = OpTypeMatrix %vec2 3; %mat3 = OpTypeMatrix %vec3 3; %halves = OpTypeStruct %uint %uint; \
    %parts = OpTypeStruct %float %float; %scaled = OpTypeStruct %float %int";
/// Operands of every shape, made of the four words.
const OPERANDS: &str = "%p = OpULessThan %bool %a %b; %q = OpULessThan %bool %c %d; %pq = OpCompositeConstruct %bool2 %p %q; \
    %e = OpBitwiseAnd %uint %c %u15; %f = OpBitwiseAnd %uint %d %u15; %bit = OpBitwiseAnd %uint %d %u1; \
    %wx = OpCompositeConstruct %vec2 %w %x; %yz = OpCompositeConstruct %vec2 %y %z; %wxy = OpCompositeConstruct %vec3 %wx %y; \
    %zwx = OpCompositeConstruct %vec3 %z %wx; %yzz = OpCompositeConstruct %vec3 %yz %z; %all = OpCompositeConstruct %vec4 %wx %yz; \
    %m2 = OpCompositeConstruct %mat2 %wx %yz; %m23 = OpCompositeConstruct %mat23 %wxy %zwx; %m3 = OpCompositeConstruct %mat3 %wxy %zwx %yzz; \
    %ab = OpCompositeConstruct %uint2 %a %b; %cd = OpCompositeConstruct %uint2 %c %d; %wide = OpBitcast %long %ab; %wider = OpBitcast %long %cd; \
    %precise = OpFConvert %double %w";

/// Instructions, the type of their result, and their operands. Those in lower case are GLSL.std.450's.
const INSTRUCTIONS: &[(&str, &str, &str)] = &[
    ("IAdd ISub IMul UDiv SDiv UMod SRem SMod BitwiseAnd BitwiseOr BitwiseXor uMin uMax sMin sMax", "uint", "%a %b"),
    ("ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic", "uint", "%a %e"),
    ("SNegate Not BitCount BitReverse sAbs sSign findILsb findUMsb findSMsb", "uint", "%a"),
    ("uClamp sClamp", "uint", "%a %b %c"),
    ("BitFieldUExtract BitFieldSExtract", "uint", "%a %e %f"),
    ("BitFieldInsert", "uint", "%a %b %e %f"),
    ("IAddCarry ISubBorrow UMulExtended SMulExtended", "halves", "%a %b"),
    ("IEqual INotEqual ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual", "bool", "%a %b"),
    ("SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual", "bool", "%a %b"),
    ("LogicalAnd LogicalOr LogicalEqual LogicalNotEqual", "bool", "%p %q"),
    ("LogicalNot", "bool", "%p"),
    ("Any All", "bool", "%pq"),
    ("Select", "uint2", "%pq %ab %cd"),
    ("UConvert SConvert", "long", "%a"),
    ("UConvert", "uint", "%wide"),
    ("IAdd ISub IMul UDiv SDiv", "long", "%wide %wider"),
    ("FAdd FSub FMul FDiv FRem FMod fMin fMax nMin nMax pow atan2 step", "float", "%w %x"),
    (
        "FNegate QuantizeToF16 round roundEven trunc fAbs fSign floor ceil fract radians degrees sqrt inverseSqrt",
        "float",
        "%w",
    ),
    ("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log exp2 log2", "float", "%w"),
    ("fClamp nClamp fMix smoothStep fma", "float", "%w %x %y"),
    ("FOrdEqual FOrdNotEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan FOrdGreaterThanEqual", "bool", "%w %x"),
    (
        "FUnordEqual FUnordNotEqual FUnordLessThan FUnordLessThanEqual FUnordGreaterThan FUnordGreaterThanEqual",
        "bool",
        "%w %x",
    ),
    ("IsNan IsInf", "bool", "%w"),
    ("ConvertFToU", "uint", "%w"),
    ("ConvertFToS", "int", "%w"),
    ("ConvertUToF ConvertSToF", "float", "%a"),
    ("FAdd FMul", "double", "%precise %precise"),
    ("ldexp", "float", "%w %e"),
    ("modfStruct", "parts", "%w"),
    ("frexpStruct", "scaled", "%w"),
    ("packSnorm4x8 packUnorm4x8", "uint", "%all"),
    ("packSnorm2x16 packUnorm2x16 packHalf2x16", "uint", "%wx"),
    ("unpackSnorm4x8 unpackUnorm4x8", "vec4", "%a"),
    ("unpackSnorm2x16 unpackUnorm2x16 unpackHalf2x16", "vec2", "%a"),
    ("Dot distance", "float", "%wxy %zwx"),
    ("length", "float", "%wxy"),
    ("normalize", "vec3", "%wxy"),
    ("cross reflect", "vec3", "%wxy %zwx"),
    ("faceForward", "vec3", "%wxy %zwx %yzz"),
    ("refract", "vec3", "%wxy %zwx %z"),
    ("VectorTimesScalar", "vec3", "%wxy %z"),
    ("MatrixTimesScalar", "mat23", "%m23 %z"),
    ("MatrixTimesVector", "vec3", "%m23 %yz"),
    ("VectorTimesMatrix", "vec2", "%yzz %m23"),
    ("MatrixTimesMatrix", "mat23", "%m23 %m2"),
    ("OuterProduct", "mat23", "%wxy %yz"),
    ("Transpose", "mat32", "%m23"),
    ("determinant", "float", "%m3"),
    ("matrixInverse", "mat3", "%m3"),
    ("VectorShuffle", "vec3", "%wx %yz 3 0 2"),
    ("CompositeInsert", "mat23", "%z %m23 1 2"),
    ("VectorExtractDynamic", "uint", "%ab %bit"),
    ("VectorInsertDynamic", "uint2", "%ab %c %bit"),
    (
        "AtomicIAdd AtomicISub AtomicAnd AtomicOr AtomicXor AtomicUMin AtomicUMax AtomicSMin AtomicSMax AtomicExchange",
        "uint",
        "%at_a %u1 %u0 %b",
    ),
    ("AtomicLoad AtomicIIncrement AtomicIDecrement", "uint", "%at_a %u1 %u0"),
    ("AtomicCompareExchange", "uint", "%at_a %u1 %u0 %u0 %c %b"),
];

/// Code that writes each scalar of `%r` to the results.
fn writing(of_type: &str) -> String {
    let matrix = |columns: u32, rows: u32| {
        (0..columns * rows).map(move |index| ("float", format!("{} {}", index / rows, index % rows))).collect()
    };
    let vector = |scalar, count: u32| (0..count).map(move |index| (scalar, index.to_string())).collect();
    let scalars: Vec<(&str, String)> = match of_type {
        "bool" => return "%word = OpSelect %uint %r %u1 %u0; OpStore %out %word".to_owned(),
        "long" => return "%both = OpBitcast %uint2 %r; ".to_owned() + &writing("uint2").replace("%r ", "%both "),
        "double" => {
            return "%single = OpFConvert %float %r; %word = OpBitcast %uint %single; OpStore %out %word".to_owned();
        }
        "uint" => return "OpStore %out %r".to_owned(),
        "int" | "float" => return "%word = OpBitcast %uint %r; OpStore %out %word".to_owned(),
        "uint2" | "halves" => vector("uint", 2),
        "scaled" => vec![("float", "0".to_owned()), ("int", "1".to_owned())],
        "parts" | "vec2" => vector("float", 2),
        "vec3" => vector("float", 3),
        "vec4" => vector("float", 4),
        "mat23" => matrix(2, 3),
        "mat32" => matrix(3, 2),
        _ => matrix(3, 3),
    };
    let write = |(n, (scalar, indices)): (usize, &(&str, String))| {
        let cast = if *scalar == "uint" { "OpCopyObject" } else { "OpBitcast" };
        format!(
            "%s{n} = OpCompositeExtract %{scalar} %r {indices}; %w{n} = {cast} %uint %s{n}; %o{n} = OpAccessChain %to_word %results %u0 %u{n}; OpStore %o{n} %w{n};"
        )
    };
    scalars.iter().enumerate().map(write).collect()
}

/// A row-major matrix with a wide stride, read by a column.
fn in_layout() -> Shader {
    let annotations = "OpDecorate %laid Block; OpMemberDecorate %laid 0 Offset 16; OpMemberDecorate %laid 0 RowMajor; OpMemberDecorate %laid 0 MatrixStride 16";
    let declarations = format!(
        "{TYPES}; %laid = OpTypeStruct %mat23; %to_laid = OpTypePointer StorageBuffer %laid; %to_column = OpTypePointer StorageBuffer %vec3; %matrix = OpVariable %to_laid StorageBuffer"
    );
    let body = format!("%at = OpAccessChain %to_column %matrix %u0 %u1; %r = OpLoad %vec3 %at; {}", writing("vec3"));
    Shader::new(&body)
        .declaring(&declarations)
        .annotated(&format!("{annotations}; OpDecorate %matrix DescriptorSet 0; OpDecorate %matrix Binding 0"))
}

pub fn shaders() -> Vec<(String, Shader)> {
    let of = |name: &str, of_type: &str, operands: &str| {
        let code = match name.split_at(1) {
            (first, rest) if first == first.to_lowercase() => {
                format!("OpExtInst %{of_type} %glsl {}{rest}", first.to_uppercase())
            }
            _ => format!("Op{name} %{of_type}"),
        };
        (
            format!("{name} of {of_type}"),
            Shader::new(&format!("{OPERANDS}; %r = {code} {operands}; {}", writing(of_type))).declaring(TYPES),
        )
    };
    let single = INSTRUCTIONS
        .iter()
        .flat_map(|(names, of_type, operands)| names.split(' ').map(move |name| of(name, of_type, operands)));
    let switching = "%e = OpBitwiseAnd %uint %a %u3; OpSelectionMerge %end None; OpSwitch %e %end 0 %first 2 %second; %first = OpLabel; \
        OpStore %at_b %c; OpBranch %second; %second = OpLabel; OpBranch %end; %end = OpLabel; %r = OpPhi %uint %b %entry %d %second";
    let looping = COUNTING_IN_MEMORY
        .replace("OpStore %local %u0", "%few = OpBitwiseAnd %uint %a %u31; OpStore %local %b")
        .replace("%i %a", "%i %few");
    let others = [
        ("a switch", Shader::of(switching)),
        ("a loop", Shader::of(&looping)),
        ("a barrier", exchanging(BARRIER)),
        ("a layout", in_layout()),
    ];
    single.chain(others.map(|(name, shader)| (name.to_owned(), shader))).collect()
}

fn inputs(rng: &mut Rng, round: usize) -> Buffers {
    let mut word = |_| match round % 4 {
        0 => ((rng.i32(-40..40) as f32) / 16.0).to_bits(),
        1 => (rng.f32() * 1.5).to_bits(),
        2 => rng.choice([0, 1, 2, 7, u32::MAX, 1 << 31, u32::MAX >> 1, 0xffff_fff9]).unwrap(),
        _ => rng.u32(..),
    };
    [std::array::from_fn(&mut word), [0; WORDS]]
}

#[test]
fn the_interpreter_agrees_with_a_driver_on_every_instruction() {
    let Some(device) = Device::open() else { return };
    let mut faults = Vec::new();
    for (name, shader) in shaders() {
        let (text, mut rng, mut compared) = (shader.text(), Rng::with_seed(7), 0);
        let inputs = Vec::from_iter((0..24).map(|round| inputs(&mut rng, round)));
        let words = assemble(text.as_bytes(), Grammar::builtin()).unwrap().remove(0).unwrap().words;
        let binary = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        for (given, results) in inputs.iter().zip(device.run(&words, &inputs).unwrap()) {
            let bytes = String::from_iter(given[0].iter().map(|word| format!("{:08x}", word.swap_bytes())));
            let example: Example =
                serde_json::from_value(serde_json::json!({"buffers": [{"set": 0, "binding": 0, "bytes": bytes}]}))
                    .unwrap();
            let ours = run(&binary, &example, Grammar::builtin()).unwrap_or_else(|error| panic!("{name}: {error}"));
            for output in ours.outputs.iter().filter(|_| ours.notes.is_empty()) {
                let Some(tolerance) = output.tolerance else { continue };
                let theirs = results[usize::from(output.name.starts_with("results"))][output.address as usize / 4];
                let bits = u32::from_str_radix(&output.bytes, 16).unwrap().swap_bytes();
                let [a, b] = [bits, theirs].map(|word| f64::from(f32::from_bits(word)));
                let agrees = bits == theirs || (a - b).abs() <= tolerance;
                faults.extend((!agrees).then(|| {
                    format!(
                        "{name} on {:x?}: {} is {bits:#x}, and {theirs:#x} on the device",
                        &given[0][..4],
                        output.name
                    )
                }));
                compared += 1;
            }
        }
        faults.extend((compared == 0).then(|| format!("{name} is never sure of a result")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
