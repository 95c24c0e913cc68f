//! Which tool wrote a module's assembly. The same literal can mean different things to different tools.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// spirv-dis and spirv-as. A backslash only protects the character after it.
    Khronos,
    /// Strings have Rust's escapes, and a narrow number is printed as the 32-bit one that has the same bits.
    Rspirv,
    /// The header does not say. A literal that the tools would read differently equals only its own spelling.
    #[default]
    Unstated,
}

impl Dialect {
    /// The dialect after one more header field. Only spirv-dis prints a schema, whatever made the module.
    pub fn with_header_field(self, field: &str, value: &str) -> Dialect {
        match (self, field, value) {
            (_, "Schema", _) => Dialect::Khronos,
            (Dialect::Unstated, "Generator", "rspirv") => Dialect::Rspirv,
            _ => self,
        }
    }
}
