//! Finds the shaders in a file of source code, and what a compiler must be told of each.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Glsl,
    Hlsl,
    Wgsl,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

#[derive(Debug, PartialEq)]
pub struct Shader {
    pub text: String,
    pub entry_point: String,
    pub stage: Stage,
}

/// `None` for what no compiler here makes SPIR-V of, such as MSL or prose.
pub fn language_of(lines: &[String]) -> Option<Language> {
    let has = |word: &str| lines.iter().any(|line| line.contains(word));
    match () {
        () if lines.iter().any(|line| line.starts_with("#version")) => Some(Language::Glsl),
        () if has("metal_stdlib") => None,
        () if has("fn ") && (has("@compute") || has("@fragment") || has("@vertex")) => Some(Language::Wgsl),
        () => (has("[numthreads") || has("SV_") || has("register(")).then_some(Language::Hlsl),
    }
}

/// A file may hold several, each from its `#version` or under a banner of three comment lines.
pub fn shaders_in(lines: &[String], language: Language) -> Vec<Shader> {
    let starts_shader = |&index: &usize| match (language, &lines[index..]) {
        (Language::Glsl, [first, ..]) => first.starts_with("#version"),
        (Language::Hlsl, [first, second, third, ..]) => first == "//" && second.starts_with("// ") && third == "//",
        _ => false,
    };
    let mut starts = Vec::from_iter((0..lines.len()).filter(starts_shader));
    match starts.first_mut() {
        Some(first) if language == Language::Glsl => *first = 0,
        Some(0) => {}
        _ => starts.insert(0, 0),
    }
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let parts = starts.iter().zip(ends).map(|(&start, end)| &lines[start..end]);
    parts.flat_map(|part| shaders_of_part(part, language)).collect()
}

fn shaders_of_part(lines: &[String], language: Language) -> Vec<Shader> {
    // A banner may stand before the `#version`, which OpenGL ES wants first.
    let is_preamble = |line: &&String| line.starts_with("//") || line.trim().is_empty();
    let text = String::from_iter(lines.iter().skip_while(is_preamble).flat_map(|line| [line, "\n"]));
    let shader = |entry_point: &str, stage| Shader { text: text.clone(), entry_point: entry_point.to_owned(), stage };
    match language {
        Language::Glsl if text.contains("local_size_") => vec![shader("main", Stage::Compute)],
        Language::Glsl if text.contains("gl_Position") => vec![shader("main", Stage::Vertex)],
        // WGSL names its own entry points and stages.
        Language::Glsl | Language::Wgsl => vec![shader("main", Stage::Fragment)],
        Language::Hlsl => {
            // Any other function that nothing calls is taken for an entry point too.
            let entry_point = |(_, line): (usize, &String)| {
                let name = defined_function(line)
                    .filter(|name| text.matches(&format!("{name}(")).count() == 1 || *name == "main")?;
                let stage = match () {
                    () if name.to_lowercase().contains("vert") || name.starts_with("vs") => Stage::Vertex,
                    () => Stage::Fragment,
                };
                Some(shader(name, stage))
            };
            let is_after_attribute = |(index, line): &(usize, &String)| {
                lines[..*index].last().is_some_and(|before| before.contains("[numthreads"))
                    && defined_function(line).is_some()
            };
            let of_compute = |(_, line): (usize, &String)| Some(shader(defined_function(line)?, Stage::Compute));
            let (compute, others): (Vec<_>, Vec<_>) = lines.iter().enumerate().partition(is_after_attribute);
            compute.into_iter().filter_map(of_compute).chain(others.into_iter().filter_map(entry_point)).collect()
        }
    }
}

/// The name in a line such as `float4 main(uint at : INDEX) {`.
fn defined_function(line: &str) -> Option<&str> {
    let (head, _) = line.split_once('(').filter(|_| line.starts_with(char::is_alphabetic) && !line.ends_with(';'))?;
    let (_, name) = head.rsplit_once(' ').filter(|_| !head.contains([':', '=']))?;
    Some(name).filter(|name| !name.is_empty() && name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_'))
}

/// Whether a preprocessor could be made to open another file. A directive's name cannot come from a macro, so it must
/// be there once the lines are spliced.
pub fn may_read_files(text: &str) -> bool {
    let spliced =
        String::from_iter(text.replace("??/", "").chars().filter(|next| next.is_ascii_graphic() && *next != '\\'));
    let has_directive = ["#", "%:", "??="].iter().any(|sign| spliced.contains(sign));
    has_directive && ["include", "import", "embed"].iter().any(|word| spliced.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_an_include_passes() {
        for text in [
            "#include \"a\"",
            "# /**/ include <a>",
            "#inc\\\nlude \"a\"",
            "#inc\\ \r\nlude \"a\"",
            "??=inc??/\nlude",
            "%:import \"a\"",
        ] {
            assert!(may_read_files(text), "{text}");
        }
        assert!(!may_read_files("#version 450\nvoid main() {}"));
    }

    #[test]
    fn each_shader_of_a_file_gets_its_entry_point_and_stage() {
        let found = |text: &str| {
            let lines = Vec::from_iter(text.lines().map(str::to_owned));
            let shaders = shaders_in(&lines, language_of(&lines).unwrap());
            Vec::from_iter(shaders.into_iter().map(|shader| format!("{} {:?}", shader.entry_point, shader.stage)))
        };
        let glsl = "//\n// a\n//\n#version 450\nvoid main() { gl_Position = vec4(0); }\n#version 450\nlayout(local_size_x = 1) in;";
        assert_eq!(found(glsl), ["main Vertex", "main Compute"]);
        let hlsl =
            "float of() {\n}\n[numthreads(1, 1, 1)]\nvoid f() {\n  of();\n}\nfloat4 vertex_main() : SV_Position {\n}";
        assert_eq!(found(hlsl), ["f Compute", "vertex_main Vertex"]);
    }
}
