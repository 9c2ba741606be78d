fn main() {
    // include_dir cannot tell cargo that these folders are inputs.
    println!("cargo::rerun-if-changed=templates");
    println!("cargo::rerun-if-changed=dialects");
}
