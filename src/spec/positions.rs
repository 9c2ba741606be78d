//! Where each key stands in the YAML text. This pass also refuses documents that would be too costly to load.

use std::{collections::HashMap, ops::Range};

use saphyr_parser::{Event, Parser};

use crate::error::{Error, Result};

const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 1_000_000;

/// Ranges of characters, by lower-case path such as `syncs[0].key[1]`.
#[derive(Clone, Debug, Default)]
pub struct Positions(HashMap<String, Range<usize>>);

struct Open {
    path: String,
    is_mapping: bool,
    children: usize,
    key: String,
    anchor: usize,
    values_before: usize,
}

impl Positions {
    /// Syntax errors end the scan early; the YAML loader then reports them.
    pub fn scan(text: &str) -> Result<Self> {
        let mut positions = HashMap::<String, Range<usize>>::new();
        let mut open: Vec<Open> = Vec::new();
        let mut values = 0;
        let mut anchor_sizes = HashMap::new();
        for (event, span) in Parser::new_from_str(text).map_while(|event| event.ok()) {
            let range = span.start.index()..span.end.index();
            let size = match &event {
                Event::SequenceEnd | Event::MappingEnd => {
                    if let Some(closed) = open.pop() {
                        anchor_sizes.insert(closed.anchor, values - closed.values_before);
                    }
                    continue;
                }
                Event::Alias(anchor) => anchor_sizes.get(anchor).copied().unwrap_or(1),
                Event::Scalar(text, _, anchor, _) => {
                    let size = 1 + text.len() / 64;
                    anchor_sizes.insert(*anchor, size);
                    size
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => 1,
                _ => continue,
            };
            let path = open.last_mut().map(|parent| parent.next_path(&event)).unwrap_or_default();
            // A key's range grows over its value when that is short.
            let is_short = matches!(&event, Event::Scalar(..)) && span.start.line() == span.end.line();
            let known = positions.entry(path.clone()).or_insert(range.clone());
            if is_short && range.start - known.end.min(range.start) < 4 {
                known.end = range.end;
            }
            if let Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) = event {
                let is_mapping = matches!(event, Event::MappingStart(..));
                open.push(Open { path, is_mapping, children: 0, key: String::new(), anchor, values_before: values });
            }
            values += size;
            let line = span.start.line();
            if values > MAX_VALUES {
                return Err(Error::invalid(format!(
                    "line {line}: with its aliases expanded, the spec holds more than {MAX_VALUES} values"
                )));
            }
            if open.len() > MAX_DEPTH {
                return Err(Error::invalid(format!(
                    "line {line}: the spec is nested more than {MAX_DEPTH} levels deep"
                )));
            }
        }
        Ok(Self(positions))
    }

    /// The place of `path`, of the default that supplied it, or else of its nearest parent.
    pub fn find(&self, path: &str) -> Option<Range<usize>> {
        let mut path = path.to_lowercase();
        loop {
            let default = path.strip_prefix("syncs[").and_then(|rest| rest.split_once("]."));
            let spellings =
                [Some(path.clone()), Some(path.replace("[0]", "")), default.map(|(_, key)| format!("defaults.{key}"))];
            if let Some(range) = spellings.iter().flatten().find_map(|path| self.0.get(path)) {
                return Some(range.clone());
            }
            path.truncate(path.rfind(['.', '['])?);
        }
    }
}

impl Open {
    fn next_path(&mut self, event: &Event) -> String {
        self.children += 1;
        if !self.is_mapping {
            return format!("{}[{}]", self.path, self.children - 1);
        }
        if let (1, Event::Scalar(key, ..)) = (self.children % 2, event) {
            self.key = key.to_lowercase();
        }
        if self.path.is_empty() { self.key.clone() } else { format!("{}.{}", self.path, self.key) }
    }
}
