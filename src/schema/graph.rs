//! The foreign keys of a catalog, as a graph of tables. Every walk along keys starts here.

use std::collections::{HashMap, HashSet};

use super::{ForeignKey, TableName};

#[derive(Clone, Debug, Default)]
pub struct ForeignKeys {
    keys: Vec<ForeignKey>,
    by_parent: HashMap<TableName, Vec<usize>>,
    by_child: HashMap<TableName, Vec<usize>>,
}

impl FromIterator<ForeignKey> for ForeignKeys {
    fn from_iter<I: IntoIterator<Item = ForeignKey>>(keys: I) -> Self {
        let mut graph = Self { keys: keys.into_iter().collect(), ..Self::default() };
        for (at, key) in graph.keys.iter().enumerate() {
            graph.by_parent.entry(key.parent.clone()).or_default().push(at);
            graph.by_child.entry(key.child.clone()).or_default().push(at);
        }
        graph
    }
}

impl ForeignKeys {
    pub fn iter(&self) -> impl Iterator<Item = &ForeignKey> {
        self.keys.iter()
    }

    /// The keys that point at `parent`.
    pub fn to<'a>(&'a self, parent: &TableName) -> impl Iterator<Item = &'a ForeignKey> + use<'a> {
        self.by_parent.get(parent).into_iter().flatten().map(|&at| &self.keys[at])
    }

    /// The keys that `child` declares.
    pub fn of<'a>(&'a self, child: &TableName) -> impl Iterator<Item = &'a ForeignKey> + use<'a> {
        self.by_child.get(child).into_iter().flatten().map(|&at| &self.keys[at])
    }

    /// `roots` and the tables below them along the keys to `follow`. Outside cycles, parents come before children.
    pub fn descend<'a>(
        &'a self,
        roots: impl IntoIterator<Item = &'a TableName>,
        follow: impl Fn(&ForeignKey) -> bool,
    ) -> Vec<&'a TableName> {
        let mut seen = HashSet::new();
        let mut finished = Vec::new();
        for root in roots {
            let mut path = Vec::from_iter(seen.insert(root).then(|| (root, self.to(root))));
            while let Some((table, keys)) = path.last_mut() {
                match keys.find(|key| follow(key) && seen.insert(&key.child)) {
                    Some(key) => path.push((&key.child, self.to(&key.child))),
                    None => {
                        finished.push(*table);
                        path.pop();
                    }
                }
            }
        }
        finished.reverse();
        finished
    }

    /// Gives each table above one of `labelled` the label of the first such table below it.
    pub fn label_ancestors<'a, T: Copy>(
        &'a self,
        labelled: impl IntoIterator<Item = (&'a TableName, T)>,
    ) -> HashMap<&'a TableName, T> {
        let mut labels = HashMap::new();
        for (table, label) in labelled {
            let mut pending = vec![table];
            while let Some(child) = pending.pop() {
                for key in self.of(child).filter(|key| key.parent != key.child) {
                    if !labels.contains_key(&key.parent) {
                        labels.insert(&key.parent, label);
                        pending.push(&key.parent);
                    }
                }
            }
        }
        labels
    }
}
