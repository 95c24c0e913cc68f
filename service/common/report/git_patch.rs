//! Writes a change as a patch for `git apply`.
//!
//! It is for applying and not for reading, so one hunk replaces all between the first difference and the last. That takes
//! linear time on a renumbered file, and is exact for binaries too.

const CONTEXT: usize = 3;

pub fn file(old_path: &str, new_path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Vec<u8> {
    let mut header = format!("diff --git {} {}\n", quoted("a/", old_path), quoted("b/", new_path));
    match (old, new) {
        (None, _) => header += "new file mode 100644\n",
        (_, None) => header += "deleted file mode 100644\n",
        _ if old_path != new_path => {
            header += &format!("rename from {}\nrename to {}\n", quoted("", old_path), quoted("", new_path))
        }
        _ => {}
    }
    if old.unwrap_or_default() == new.unwrap_or_default() {
        return header.into_bytes();
    }
    let name = |side: Option<&[u8]>, prefix, path| side.map_or("/dev/null".to_owned(), |_| quoted(prefix, path));
    header += &format!("--- {}\n+++ {}\n", name(old, "a/", old_path), name(new, "b/", new_path));

    let [old, new] =
        [old, new].map(|side| Vec::from_iter(side.unwrap_or_default().split_inclusive(|&byte| byte == b'\n')));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (before, after) = (&old[start.saturating_sub(CONTEXT)..start], &old[old.len() - end..][..end.min(CONTEXT)]);
    let (removed, added) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let range = |changed: &[&[u8]]| {
        let count = before.len() + changed.len() + after.len();
        format!("{},{count}", start - before.len() + count.min(1))
    };
    let mut patch = format!("{header}@@ -{} +{} @@\n", range(removed), range(added)).into_bytes();
    for (sign, lines) in [(b' ', before), (b'-', removed), (b'+', added), (b' ', after)] {
        for line in lines {
            patch.push(sign);
            patch.extend_from_slice(line);
            patch.extend_from_slice(if line.ends_with(b"\n") { b"" } else { b"\n\\ No newline at end of file\n" });
        }
    }
    patch
}

/// A path as git spells one that could be misread.
fn quoted(prefix: &str, path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let spell =
        |byte: u8| if is_plain(byte) || byte == b' ' { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    let file = crate::paths::path_of(path);
    let bytes = || file.as_os_str().as_encoded_bytes().iter().copied();
    match bytes().all(is_plain) {
        true => format!("{prefix}{path}"),
        false => format!("\"{prefix}{}\"", bytes().map(spell).collect::<String>()),
    }
}
