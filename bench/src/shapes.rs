//! Modules of many identical, nameless parts, which give a matcher nothing to hold on to.

use fastrand::Rng;

/// The text of part number `#`, as declarations, as lines of the entry point, and as functions. `@` is the part
/// before it, and `OpFAdd` is what an edit changes.
pub type Shape = [&'static str; 3];

pub const ALL: [(&str, Shape); 6] = [
    ("called functions", ["", "%r# = OpFunctionCall %void %f#\n", FUNCTION]),
    ("uncalled functions", ["", "", FUNCTION]),
    ("constants", ["%k# = OpConstant %float 1\n", "%s# = OpFAdd %float %k# %one\nOpStore %out %s#\n", ""]),
    ("variables", ["%v# = OpVariable %cell Private\n", "%s# = OpFAdd %float %one %one\nOpStore %v# %s#\n", ""]),
    (
        "blocks",
        [
            "",
            "OpSelectionMerge %m# None\nOpBranchConditional %yes %t# %m#\n%t# = OpLabel\n%s# = OpFAdd %float %one %one\nOpStore %out %s#\nOpBranch %m#\n%m# = OpLabel\n",
            "",
        ],
    ),
    ("a chain of sums", ["", "%s# = OpFAdd %float %s@ %one\n", ""]),
];

const FUNCTION: &str = "%f# = OpFunction %void None %action\n%l# = OpLabel\n%s# = OpFAdd %float %one %one\nOpStore %out %s#\nOpReturn\nOpFunctionEnd\n";

/// Two spellings of a module with `count` parts. With `is_edited`, one part in a thousand differs in the second.
pub fn pair(shape: Shape, count: usize, is_edited: bool) -> [String; 2] {
    let mut rng = Rng::with_seed(1);
    [false, is_edited].map(|is_edited| {
        let mut names: Vec<usize> = (1..=count).collect();
        rng.shuffle(&mut names);
        names.insert(0, 0);
        let [mut declarations, body, mut functions] = shape.map(|template| {
            let part = |index: usize| {
                let text = template.replace('#', &names[index].to_string()).replace('@', &names[index - 1].to_string());
                if is_edited && index % 1000 == 500 { text.replace("OpFAdd", "OpFSub") } else { text }
            };
            Vec::from_iter((1..=count).map(part))
        });
        rng.shuffle(&mut declarations);
        rng.shuffle(&mut functions);
        let [declarations, body, functions] = [declarations, body, functions].map(|parts| parts.concat());
        format!(
            "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n%void = OpTypeVoid\n\
             %action = OpTypeFunction %void\n%bool = OpTypeBool\n%yes = OpConstantTrue %bool\n%float = OpTypeFloat 32\n\
             %one = OpConstant %float 2\n%s0 = OpConstant %float 0\n%cell = OpTypePointer Private %float\n\
             %out = OpVariable %cell Private\n{declarations}%main = OpFunction %void None %action\n%entry = OpLabel\n\
             {body}OpReturn\nOpFunctionEnd\n{functions}"
        )
    })
}
