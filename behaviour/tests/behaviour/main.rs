//! Proofs, examples and runs, tested through the public functions.

mod device;
mod instructions;
mod mutations;
mod results;

use spirv_review_behaviour::{Behaviour, compare};
use spirv_review_engine::Grammar;

/// How many words each buffer has.
const WORDS: usize = 16;

/// A compute shader that has read the words `%a` to `%d`, and the same as the floats `%w` to `%z`. It writes through `%out`,
/// which is the first of `%results`. `;` separates instructions.
#[derive(Clone, Default)]
struct Shader {
    size: u32,
    annotations: String,
    declarations: String,
    body: String,
    functions: String,
}

impl Shader {
    fn new(body: &str) -> Shader {
        Shader { size: 1, body: body.to_owned(), ..Shader::default() }
    }

    /// One that writes the word `%r`.
    fn of(body: &str) -> Shader {
        Shader::new(&format!("{body}; OpStore %out %r"))
    }

    fn declaring(self, declarations: &str) -> Shader {
        Shader { declarations: declarations.to_owned(), ..self }
    }

    fn annotated(self, annotations: &str) -> Shader {
        Shader { annotations: annotations.to_owned(), ..self }
    }

    fn text(&self) -> String {
        let Shader { size, annotations, declarations, body, functions } = self;
        let numbers = String::from_iter((0..=32).map(|number| format!("%u{number} = OpConstant %uint {number};")));
        let read = |(index, (word, float))| {
            format!(
                "%at_{word} = OpAccessChain %to_word %given %u0 %u{index}; %{word} = OpLoad %uint %at_{word}; %{float} = OpBitcast %float %{word};"
            )
        };
        let reads = String::from_iter("abcd".chars().zip("wxyz".chars()).enumerate().map(read));
        let text = format!(
            "OpCapability Shader; OpCapability Int64; OpCapability Float64; %glsl = OpExtInstImport \"GLSL.std.450\"; \
             OpMemoryModel Logical GLSL450; OpEntryPoint GLCompute %main \"main\" %lane; OpExecutionMode %main LocalSize {size} 1 1; \
             OpName %given \"given\"; OpName %results \"results\"; OpMemberName %block 0 \"words\"; {annotations}; \
             OpDecorate %lane BuiltIn LocalInvocationIndex; OpDecorate %words ArrayStride 4; OpDecorate %block Block; \
             OpMemberDecorate %block 0 Offset 0; OpDecorate %given DescriptorSet 0; OpDecorate %given Binding 0; \
             OpDecorate %results DescriptorSet 0; OpDecorate %results Binding 1; \
             %void = OpTypeVoid; %action = OpTypeFunction %void; %bool = OpTypeBool; %uint = OpTypeInt 32 0; %int = OpTypeInt 32 1; \
             %float = OpTypeFloat 32; {numbers} %one = OpConstant %float 1; %words = OpTypeArray %uint %u{WORDS}; \
             %block = OpTypeStruct %words; %to_block = OpTypePointer StorageBuffer %block; %to_word = OpTypePointer StorageBuffer %uint; \
             %to_local = OpTypePointer Function %uint; %to_input = OpTypePointer Input %uint; %lane = OpVariable %to_input Input; \
             %given = OpVariable %to_block StorageBuffer; %results = OpVariable %to_block StorageBuffer; {declarations}; \
             %main = OpFunction %void None %action; %entry = OpLabel; %local = OpVariable %to_local Function; {reads} \
             %out = OpAccessChain %to_word %results %u0 %u0; {body}; OpReturn; OpFunctionEnd; {functions}"
        );
        let lines = text.split(';').map(str::trim).filter(|line| !line.is_empty());
        ["; Version: 1.3"].into_iter().chain(lines).flat_map(|line| [line, "\n"]).collect()
    }
}

fn behaviour(old: &str, new: &str) -> Behaviour {
    compare(old.as_bytes(), new.as_bytes(), Grammar::builtin()).unwrap()
}

/// A loop of `%a` rounds, whose `step` makes `%next_sum` of `%r` and the count `%i`.
fn counting(step: &str) -> Shader {
    Shader::of(&format!(
        "OpBranch %head; %head = OpLabel; %i = OpPhi %uint %u0 %entry %next %again; %r = OpPhi %uint %u0 %entry %next_sum %again; \
         %goes = OpULessThan %bool %i %a; OpLoopMerge %done %again None; OpBranchConditional %goes %again %done; \
         %again = OpLabel; {step}; %next = OpIAdd %uint %i %u1; OpBranch %head; %done = OpLabel"
    ))
}

/// The same loop as a compiler's front end writes it, with the sum in a variable.
const COUNTING_IN_MEMORY: &str = "OpStore %local %u0; OpBranch %head; %head = OpLabel; %i = OpPhi %uint %u0 %entry %next %again; \
    %stops = OpUGreaterThanEqual %bool %i %a; OpLoopMerge %done %again None; OpBranchConditional %stops %done %again; \
    %again = OpLabel; %sum = OpLoad %uint %local; %more = OpIAdd %uint %i %sum; OpStore %local %more; \
    %next = OpIAdd %uint %i %u1; OpBranch %head; %done = OpLabel; %r = OpLoad %uint %local";

/// Each of four invocations writes its own slot, and then copies its neighbour's to its own result.
fn exchanging(wait: &str) -> Shader {
    let body = format!(
        "%me = OpLoad %uint %lane; %mine = OpAccessChain %to_slot %slots %me; %own = OpIAdd %uint %a %me; OpStore %mine %own; {wait}; \
         %other = OpBitwiseXor %uint %me %u1; %theirs = OpAccessChain %to_slot %slots %other; %r = OpLoad %uint %theirs; \
         %result = OpAccessChain %to_word %results %u0 %me; OpStore %result %r"
    );
    let slots = "%ordering = OpConstant %uint 264; %four = OpTypeArray %uint %u4; %to_slots = OpTypePointer Workgroup %four; \
                 %to_slot = OpTypePointer Workgroup %uint; %slots = OpVariable %to_slots Workgroup";
    Shader { size: 4, ..Shader::new(&body).declaring(slots) }
}

const BARRIER: &str = "OpControlBarrier %u2 %u2 %ordering";
