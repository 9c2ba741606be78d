//! The files in `templates/`, and the filters that they use.

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig};

use super::layout;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

pub fn environment() -> Environment<'static> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    templates.set_syntax(syntax.expect("the default delimiters are valid"));
    templates.set_loader(|name: &str| {
        let file = FILES.get_file(format!("{name}.sql")).or(FILES.get_file(name));
        Ok(file.and_then(|file| file.contents_utf8()).map(str::to_owned))
    });
    templates.add_filter("commas", |items: Vec<String>, indent: usize| layout::commas(&items, indent));
    templates.add_filter("parenthesized", |query: String| layout::parenthesized(&query));
    templates.add_filter("all", |conditions: Vec<String>| layout::connect(&conditions, "AND"));
    templates.add_filter("hang", |text: String, indent: usize| layout::hang(&text, indent));
    templates.add_filter("compact", |text: String| layout::compact(text.trim()));
    templates.add_filter("grouped", |count: u64| {
        let digits = count.to_string();
        digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
    });
    templates.add_filter("each", |items: Vec<String>, pattern: String| {
        let fill = |(at, item): (usize, &String)| pattern.replace("<n>", &(at + 1).to_string()).replace("<item>", item);
        items.iter().enumerate().map(fill).collect_vec()
    });
    templates
}

#[cfg(test)]
mod tests {
    use crate::dialect::{Can, Dialect};

    #[test]
    fn every_template_that_a_dialect_names_compiles() {
        let templates = super::environment();
        for dialect in Dialect::names().map(|name| Dialect::load(name, None).unwrap()) {
            let procedure = dialect.can(Can::Procedures).then(|| format!("script/{}_procedure", dialect.script));
            let (writes, catalog) = (dialect.templates, dialect.catalog.map(|name| format!("catalog/{name}")));
            let capture = dialect.capture.map(|name| format!("capture/{name}"));
            let always = [writes.insert, writes.update, writes.delete, format!("script/{}", dialect.script)];
            for name in always
                .into_iter()
                .chain([writes.upsert, writes.merge, catalog, capture, procedure].into_iter().flatten())
            {
                assert_eq!(templates.get_template(&name).err().map(|error| error.to_string()), None);
            }
        }
    }
}
