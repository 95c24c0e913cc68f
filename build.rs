fn main() {
    // These folders are built into the executable, and Cargo does not notice a new file in them by itself.
    for folder in ["migrations", "demo"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // With this set, queries are checked against a database and described again.
    println!("cargo::rerun-if-env-changed=SPIRV_REVIEW_QUERIES_URL");
}
