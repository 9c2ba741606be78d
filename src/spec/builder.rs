//! A spec built in code.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Mode, Spec};
use crate::error::{Error, Result};

/// The keys given so far. A value that cannot be serialized is reported when the spec is built.
#[derive(Clone, Debug, Default)]
struct Keys {
    values: Map<String, Value>,
    problem: Option<String>,
}

impl Keys {
    /// Each name in `path` leads into a mapping. A plain table that stands there becomes its `table`.
    fn with(mut self, path: &[&str], value: impl Serialize) -> Self {
        match serde_json::to_value(value) {
            Ok(value) => insert(&mut self.values, path, value),
            Err(cause) => self.problem = Some(format!("`{}`: {cause}", path.join("."))),
        }
        self
    }
}

fn insert(mapping: &mut Map<String, Value>, path: &[&str], value: Value) {
    let [key, rest @ ..] = path else { return };
    let slot = mapping.entry(*key).or_insert_with(|| json!({}));
    if rest.is_empty() {
        *slot = value;
    } else if let Value::Object(inner) = slot {
        insert(inner, rest, value);
    } else {
        let mut inner = Map::from_iter([("table".to_owned(), slot.take())]);
        insert(&mut inner, rest, value);
        *slot = inner.into();
    }
}

/// One sync of a [`SpecBuilder`].
#[derive(Clone, Debug)]
pub struct SyncBuilder(Keys);

impl SyncBuilder {
    /// Makes the table `target` follow the table or view `source`.
    pub fn new(source: &str, target: &str, mode: Mode) -> Self {
        Self(Keys::default()).set("source", source).set("target", target).set("mode", mode.to_string())
    }

    /// The same for the rows of a query.
    pub fn from_query(query: &str, target: &str, mode: Mode) -> Self {
        Self::new("", target, mode).set("source", json!({ "query": query }))
    }

    /// The target columns that match rows.
    pub fn key<'a>(self, columns: impl IntoIterator<Item = &'a str>) -> Self {
        self.set("key", Vec::from_iter(columns))
    }

    /// Gives a target column a source column or an SQL expression.
    pub fn map(self, column: &str, expression: &str) -> Self {
        Self(self.0.with(&["map", column], expression))
    }

    /// Reads only the source rows that meet an SQL condition.
    pub fn source_where(self, condition: &str) -> Self {
        Self(self.0.with(&["source", "where"], condition))
    }

    /// Owns only the target rows that meet an SQL condition.
    pub fn target_where(self, condition: &str) -> Self {
        Self(self.0.with(&["target", "where"], condition))
    }

    /// Sets any key of a sync, to a value of the shape that it has in YAML.
    pub fn set(self, key: &str, value: impl Serialize) -> Self {
        Self(self.0.with(&[key], value))
    }
}

/// Builds a [`Spec`] without YAML. It is checked as a file would be.
///
/// ```
/// use rowsync::{Mode, Spec, SyncBuilder};
///
/// let products = SyncBuilder::new("staging.products", "products", Mode::Mirror)
///     .source_where("region = :region")
///     .target_where("region = :region")
///     .map("gross", "net * 1.19")
///     .set("max_deletes", "5%");
/// let spec = Spec::builder("products").var("region", "eu").sync(products).build()?;
/// # Ok::<(), rowsync::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SpecBuilder {
    name: String,
    keys: Keys,
    syncs: Vec<Keys>,
}

impl Spec {
    /// Starts a spec in code. `name` stands for its file in errors, and names the procedure.
    pub fn builder(name: &str) -> SpecBuilder {
        SpecBuilder { name: name.into(), keys: Keys::default(), syncs: Vec::new() }
    }
}

impl SpecBuilder {
    pub fn sync(mut self, sync: SyncBuilder) -> Self {
        self.syncs.push(sync.0);
        self
    }

    /// Gives `:name` a value, which always stays a value in SQL.
    pub fn var(self, name: &str, value: impl Serialize) -> Self {
        Self { keys: self.keys.with(&["vars", name], value), ..self }
    }

    /// Sets any key of the top level, to a value of the shape that it has in YAML.
    pub fn set(self, key: &str, value: impl Serialize) -> Self {
        Self { keys: self.keys.with(&[key], value), ..self }
    }

    pub fn build(self) -> Result<Spec> {
        let syncs: Vec<_> = self.syncs.iter().map(|sync| &sync.values).collect();
        let keys = self.keys.with(&["syncs"], syncs);
        if let Some(problem) = self.syncs.iter().chain([&keys]).find_map(|keys| keys.problem.as_ref()) {
            return Err(Error::invalid(problem));
        }
        Spec::parse(
            &self.name,
            &serde_yaml::to_string(&keys.values).map_err(|cause| Error::invalid(cause.to_string()))?,
        )
    }
}
