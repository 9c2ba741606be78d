//! The folders of `src/` import only from those below them, as docs/architecture.md has it.

use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom.
const CRATE: [&str; 11] =
    ["error", "dialect", "sql", "spec", "schema", "bind", "plan", "emit", "db", "run", "commands"];
const PLAN: [&str; 17] = [
    "program",
    "context",
    "values",
    "links",
    "tables",
    "target",
    "source",
    "changes",
    "references",
    "guards",
    "writes",
    "state",
    "inspect",
    "strategy",
    "session",
    "wave",
    "schedule",
];

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => {
            entries.flat_map(|entry| files(&entry.unwrap().path())).filter(|file| !file.ends_with("tests.rs")).collect()
        }
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The text of a file's `use` declarations and `crate::` paths.
fn imports(file: &Path) -> String {
    let text = std::fs::read_to_string(file).unwrap();
    let import = Regex::new(r"(?m)^(pub )?use (crate|super)::[^;]*;|crate::\w+::").unwrap();
    import.find_iter(&text).map(|found| found.as_str()).collect::<Vec<_>>().join("\n")
}

fn assert_one_way(root: &str, layers: &[&str]) {
    for (at, layer) in layers.iter().enumerate() {
        let own = Path::new(root).join(layer);
        for file in files(&own) {
            // A folder may have a module of its own with the name of another layer.
            let mut above = layers[at + 1..].iter().filter(|name| !own.join(name).with_extension("rs").exists());
            let imports = imports(&file);
            let upward = above.find(|name| Regex::new(&format!(r"\b{name}::")).unwrap().is_match(&imports));
            assert_eq!(upward, None, "{}", file.display());
        }
    }
}

#[test]
fn no_folder_imports_from_above() {
    assert_one_way("src", &CRATE);
    assert_one_way("src/plan", &PLAN);
}

#[test]
fn only_one_folder_uses_the_drivers() {
    let uses_sqlx = |file: &PathBuf| std::fs::read_to_string(file).unwrap().contains("sqlx");
    let users: Vec<_> = files(Path::new("src")).into_iter().filter(uses_sqlx).collect();
    assert!(!users.is_empty() && users.iter().all(|file| file.starts_with("src/db")), "{users:?}");
}
