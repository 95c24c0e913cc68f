//! Makes SPIR-V of source code, with the compilers that are installed.

use super::Program;
use super::shaders::{Language, Shader, Stage, may_read_files};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Where the compilers are.
#[derive(Clone, clap::Args)]
pub struct CompilerArguments {
    /// The compiler for proofs about GLSL, and about HLSL if there is no dxc [default: glslang, or glslangValidator]
    #[arg(long, value_name = "PROGRAM", env = "SPIRV_REVIEW_GLSLANG")]
    glslang: Option<PathBuf>,
    /// The compiler for proofs about HLSL
    #[arg(long, value_name = "PROGRAM", env = "SPIRV_REVIEW_DXC", default_value = "dxc")]
    dxc: PathBuf,
    /// The compiler for proofs about WGSL
    #[arg(long, value_name = "PROGRAM", env = "SPIRV_REVIEW_NAGA", default_value = "naga")]
    naga: PathBuf,
}

/// They are looked for when the first is needed, which for most suites is never.
pub struct Compilers {
    places: CompilerArguments,
    found: OnceLock<Vec<Compiler>>,
}

pub struct Compiler {
    pub kind: Kind,
    pub program: Program,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Dxc,
    Glslang,
    Naga,
}

impl Compilers {
    pub fn new(places: CompilerArguments) -> Compilers {
        Compilers { places, found: OnceLock::new() }
    }

    pub fn all(&self) -> &[Compiler] {
        self.found.get_or_init(|| {
            let find = |kind, path: &Path| Some(Compiler { kind, program: Program::find(path).ok()? });
            let glslang = match &self.places.glslang {
                Some(path) => find(Kind::Glslang, path),
                None => {
                    ["glslang", "glslangValidator"].into_iter().find_map(|name| find(Kind::Glslang, Path::new(name)))
                }
            };
            [find(Kind::Dxc, &self.places.dxc), glslang, find(Kind::Naga, &self.places.naga)]
                .into_iter()
                .flatten()
                .collect()
        })
    }

    pub fn for_language(&self, language: Language) -> Option<&Compiler> {
        self.all().iter().find(|compiler| match language {
            Language::Glsl => compiler.kind == Kind::Glslang,
            Language::Hlsl => compiler.kind != Kind::Naga,
            Language::Wgsl => compiler.kind == Kind::Naga,
        })
    }
}

impl Compiler {
    /// The binary, or else the compiler's first complaint.
    pub fn compile(&self, shader: &Shader, language: Language) -> Result<Vec<u8>, String> {
        if language != Language::Wgsl && may_read_files(&shader.text) {
            return Err("it may include another file".to_owned());
        }
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        let source = folder.path().join(if language == Language::Wgsl { "shader.wgsl" } else { "shader" });
        let binary = folder.path().join("shader.spv");
        std::fs::write(&source, &shader.text).map_err(|error| error.to_string())?;
        let (from, to, entry_point) =
            (&*source.to_string_lossy(), &*binary.to_string_lossy(), shader.entry_point.as_str());
        let (stage, profile) = match shader.stage {
            Stage::Vertex => ("vert", "vs_6_6"),
            Stage::Fragment => ("frag", "ps_6_6"),
            Stage::Compute => ("comp", "cs_6_6"),
        };
        let for_glslang =
            ["--target-env", "vulkan1.1", "--auto-map-bindings", "--auto-map-locations", "-S", stage, "-o", to, from];
        let arguments = match self.kind {
            // Code for OpenGL has uniforms outside blocks, which `-R` allows.
            Kind::Glslang if language == Language::Glsl => {
                [&["-V", "-R", "--keep-uncalled"], &for_glslang[..]].concat()
            }
            Kind::Glslang => {
                [&["-V", "-D", "-Od", "--hlsl-enable-16bit-types", "-e", entry_point], &for_glslang[..]].concat()
            }
            Kind::Dxc => {
                vec!["-spirv", "-O0", "-fspv-target-env=vulkan1.1", "-T", profile, "-E", entry_point, "-Fo", to, from]
            }
            Kind::Naga => vec![from, to],
        };
        let finished = self.program.run(&arguments, &[])?;
        std::fs::read(&binary).ok().filter(|_| finished.succeeded).ok_or_else(|| {
            let said = format!("{}\n{}", String::from_utf8_lossy(&finished.output), finished.complaint);
            let first = said.lines().find(|line| line.to_lowercase().contains("error")).unwrap_or("it wrote no module");
            format!("{:.200}", first.replace(from, "shader").trim())
        })
    }
}
